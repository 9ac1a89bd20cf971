"""Find a record's fields among the columns of a table or the keys of an object."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

_NOT_A_WORD = re.compile(r"[\W_]+")

CONVERSATION_NAMES = (
    "conversation_id conversation conv_id thread_id thread chat_id dialogue_id dialog_id ticket_id ticket "
    "session_id session case_id channel_id room_id"
)
TEXT_NAMES = "text message_text utterance body message_body content message comment msg"
SPEAKER_NAMES = (
    "speaker speaker_id speaker_name author_id author author_name sender_id sender sender_name from "
    "user_id user user_name participant"
)
LABEL_NAMES = "label act dialogue_act dialog_act tag class category"


def key(name: str) -> str:
    """Letter case, spaces and punctuation do not count in a name."""
    return _NOT_A_WORD.sub("", name.casefold())


class Fields:
    """The fields of one kind of record.

    Args:
        essential: the field by which a header is known.
        usual_names: for each field, the names that it goes by, best first, with spaces between. A field with
            none only watches a column that the user names, which another field may use too.
    """

    def __init__(self, essential: str, **usual_names: str) -> None:
        self.essential = essential
        self.keys = {field: list(map(key, names.split())) for field, names in usual_names.items()}

    def find(self, names: Iterable[str], columns: Mapping[str, str]) -> Mapping[str, str]:
        """The name that holds each field. `columns` are the user's choices, which replace the usual names."""
        return _find(self, tuple(names), tuple(columns.items()))

    def pick(self, record: Mapping[str, Any], columns: Mapping[str, str]) -> dict[str, Any]:
        return {field: record[name] for field, name in self.find(record, columns).items()}


@lru_cache(maxsize=64)
def _find(fields: Fields, names: tuple[str, ...], columns: tuple[tuple[str, str], ...]) -> Mapping[str, str]:
    free = {key(name) or name: name for name in reversed(names) if name}
    found = {field: free[wanted] for field, name in columns if (wanted := key(name) or name) in free}
    for field, keys in fields.keys.items():
        taken = {name for other, name in found.items() if fields.keys.get(other)}
        candidates = (free[one] for one in keys if one in free and free[one] not in taken)
        if field not in dict(columns) and (name := next(candidates, None)):
            found[field] = name
    return found
