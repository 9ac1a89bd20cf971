"""Labelled conversations, in JSON Lines or a table."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

import msgspec

from illocute.errors import DataError
from illocute.records.fields import CONVERSATION_NAMES, LABEL_NAMES, SPEAKER_NAMES, TEXT_NAMES, Fields
from illocute.records.files import Layout, Record, Spellings, fault_at, read_records, spelled

Act = Annotated[str, msgspec.Meta(min_length=1, max_length=64)]
Weight = Annotated[float, msgspec.Meta(gt=0)]

_USUAL_NAMES = {
    "conversation_id": f"{CONVERSATION_NAMES} dialogue dialog",
    "text": TEXT_NAMES,
    "act": f"act {LABEL_NAMES}",
    "speaker": f"{SPEAKER_NAMES} role",
    "topic": "topic",
}


class Row(msgspec.Struct, frozen=True, omit_defaults=True):
    """One utterance. Its `act` is one act, a list of which one is right, a teacher's probabilities, or null."""

    conversation_id: str | int
    text: str
    act: Act | list[Act] | dict[Act, Weight] | None
    speaker: str | int | None = None
    topic: str | int | None = None  # people's label, for `topic_labels = "manual"`

    @property
    def acts(self) -> list[str]:
        """The acts that may be right; empty for a row that is context only."""
        return [self.act] if isinstance(self.act, str) else list(self.act or ())


Conversation = list[Row]


def read_conversations(
    path: Path, layout: Layout | None = None, where: Mapping[str, str] | None = None
) -> list[Conversation]:
    """Read a file, gzipped or not. Conversations may be interleaved.

    Args:
        where: keep only the rows that have these values in these columns.

    Raises:
        DataError: with the place and the cause.
    """
    layout, filters = layout or Layout(), {f"{name}=": value for name, value in (where or {}).items()}
    fields = Fields("text", **_USUAL_NAMES, **dict.fromkeys(filters, ""))
    layout = Layout({**layout.columns, **{name: name[:-1] for name in filters}}, layout.encoding)
    conversations, spellings = defaultdict(list), Spellings(path)
    for line, record in read_records(path, fields, ("conversation_id", "text", "act"), layout):
        if all(spelled(record[name]) == value for name, value in filters.items()):
            try:
                row = _row({"conversation_id": line} | record)
            except msgspec.ValidationError as error:
                raise fault_at(path, line, error) from None
            for act in row.acts:
                spellings.check(act, line)
            conversations[row.conversation_id].append(row)
    if not conversations:
        raise DataError(f"no row of {path} has the values that --where asks for")
    return list(conversations.values())


def _row(record: Record) -> Row:
    if not spelled(record["conversation_id"]):
        raise msgspec.ValidationError("`conversation_id` is empty: fill it in on every row")
    tidied = {"text": record.get("text") or "", "act": record.get("act")}
    for name in ("conversation_id", "act", "speaker", "topic"):
        if isinstance(value := record.get(name), str | int | float):
            tidied[name] = spelled(value) or None
    return msgspec.convert(record | tidied, Row)


def write_conversations(path: Path, conversations: Iterable[Conversation]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.Encoder().encode_lines(row for rows in conversations for row in rows))
