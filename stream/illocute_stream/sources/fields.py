"""Find a message's fields among the columns of a table or the keys of an object."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from illocute.messages import Message

# Besides its own name, best first. Letter case, spaces and punctuation do not count.
_USUAL_NAMES = {
    "conversation_id": "conversation conv_id thread_id thread chat_id dialogue_id dialog_id ticket_id ticket "
    "session_id session case_id channel_id room_id",
    "text": "message_text utterance body message_body content message comment msg",
    "speaker": "speaker_id speaker_name author_id author author_name sender_id sender sender_name from "
    "user_id user user_name participant",
    "id": "msg_id",
    "timestamp": "created_at sent_at date_time ts created sent date time",
    "role": "speaker_role sender_type author_type",
}
_NOT_A_WORD = re.compile(r"[\W_]+")


def key(name: str) -> str:
    return _NOT_A_WORD.sub("", name.casefold())


_KEYS = {field: [key(field), *map(key, _USUAL_NAMES.get(field, "").split())] for field in Message.__struct_fields__}
_KEYS["id"].insert(0, "messageid")  # beside it, a plain `id` counts rows or conversations


def find_fields(names: Iterable[str], columns: Mapping[str, str]) -> Mapping[str, str]:
    """The name that holds each field. `columns` are the user's choices, which replace the usual names."""
    return _find_fields(tuple(names), tuple(columns.items()))


def pick_fields(record: Mapping[str, Any], columns: Mapping[str, str]) -> dict[str, Any]:
    return {field: record[name] for field, name in find_fields(record, columns).items()}


@lru_cache(maxsize=64)
def _find_fields(names: tuple[str, ...], columns: tuple[tuple[str, str], ...]) -> Mapping[str, str]:
    free = {key(name) or name: name for name in reversed(names) if name}
    found = {field: free[wanted] for field, name in columns if (wanted := key(name) or name) in free}
    for field, keys in _KEYS.items():
        candidates = (free[one] for one in keys if one in free and free[one] not in found.values())
        if field not in dict(columns) and (name := next(candidates, None)):
            found[field] = name
    return found
