"""The message: what every source yields and the engine takes."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from illocute.errors import InvalidMessageError

MAX_TEXT_BYTES = 2**20  # of the text and its context together, in UTF-8
MAX_RECORD_BYTES = 7 * 2**20  # room for that text with every character escaped
MAX_NAME_BYTES = 1000  # in JSON: a line of a mail header, so any Message-ID fits
MAX_META_BYTES = 4096
MAX_META_DEPTH = 16
JSON_FAULTS = (UnicodeError, RecursionError, msgspec.DecodeError)

# As seconds this is the year 5138, and as milliseconds 1973.
_MILLISECONDS_FROM = 1e11
_EPOCH_TEXT = re.compile(r"\d{9,13}(?:\.\d+)?")
_encode = msgspec.json.Encoder().encode


class Message(msgspec.Struct, frozen=True, omit_defaults=True):
    """Something said in a conversation.

    Raises:
        InvalidMessageError: a field is past its limit.
    """

    conversation_id: str
    text: str
    speaker: str | None = None
    id: str | None = None
    timestamp: datetime | None = None
    role: str | None = None
    final: bool = False
    private: bool = False
    forwarded_by: str | None = None
    context: tuple[str, ...] = ()
    meta: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if not self.conversation_id:
            raise InvalidMessageError("`conversation_id` is empty")
        for field in ("conversation_id", "speaker", "id", "role", "forwarded_by"):
            if (name := getattr(self, field)) and _utf8_size(name, field) and len(_encode(name)) - 2 > MAX_NAME_BYTES:
                raise InvalidMessageError(f"`{field}` is longer than {MAX_NAME_BYTES:,} bytes")
        if _utf8_size(self.text, "text") + _utf8_size("\n".join(self.context), "context") > MAX_TEXT_BYTES:
            raise InvalidMessageError(f"`text` and `context` are larger than {MAX_TEXT_BYTES:,} bytes")
        if self.meta:
            _check_meta(self.meta)

    @property
    def weight(self) -> int:
        """Grows with the size of its events: any character or two can be an utterance, whose tag repeats the rest."""
        repeated = _encode((self.conversation_id, self.speaker, self.id, self.role, self.forwarded_by, self.meta))
        return len(self.text) * (1 + len(repeated) // 512) + sum(map(len, self.context))


_Name = str | int | float


class _Record(msgspec.Struct):
    """A message as JSON may spell it."""

    conversation_id: _Name
    text: str
    speaker: _Name | None = None
    id: _Name | None = None
    timestamp: str | float | None = None
    role: str | None = None
    final: bool | None = None
    private: bool | None = None
    forwarded_by: _Name | None = None
    context: str | tuple[str, ...] | None = None
    meta: dict[str, Any] | None = None


_decoder = msgspec.json.Decoder(_Record)


def parse_message(record: bytes | Mapping[str, Any] | None) -> Message:
    """Read a message from JSON or from a mapping. Unknown fields are ignored.

    >>> parse_message(b'{"conversation_id": 7, "text": "hi", "colour": "red"}').conversation_id
    '7'

    Raises:
        InvalidMessageError: with the cause, and none of the record's content.
    """
    if not record and not isinstance(record, Mapping):
        raise InvalidMessageError("the record is empty")
    if isinstance(record, bytes) and len(record) > MAX_RECORD_BYTES:
        raise InvalidMessageError(f"the record is larger than {MAX_RECORD_BYTES:,} bytes")
    try:
        if isinstance(record, bytes):
            fields = _decoder.decode(record.decode("utf-8-sig"))
        else:
            fields = msgspec.convert(_with_iso_time(record), _Record)
    except JSON_FAULTS as error:
        raise refusal(error, "the record") from None
    return Message(
        conversation_id=str(fields.conversation_id),
        text=fields.text,
        speaker=_name(fields.speaker),
        id=_name(fields.id),
        timestamp=parse_time(fields.timestamp),
        role=fields.role,
        final=bool(fields.final),
        private=bool(fields.private),
        forwarded_by=_name(fields.forwarded_by),
        context=(fields.context,) if isinstance(fields.context, str) else fields.context or (),
        meta=fields.meta,
    )


def refusal(fault: Exception, subject: str) -> InvalidMessageError:
    """Say what one of `JSON_FAULTS` means, without quoting the content."""
    if isinstance(fault, UnicodeError):
        return InvalidMessageError(f"{subject} is not UTF-8")
    return InvalidMessageError(f"{subject} is nested too deeply" if isinstance(fault, RecursionError) else str(fault))


def parse_time(value: str | float | None) -> datetime | None:
    """Read ISO 8601 (UTC unless it says otherwise), or seconds or milliseconds since 1970."""
    if value is None or value == "":
        return None
    try:
        if isinstance(value, str) and not _EPOCH_TEXT.fullmatch(value):
            moment = datetime.fromisoformat(value)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        number = float(value)
        return datetime.fromtimestamp(number / 1000 if number >= _MILLISECONDS_FROM else number, UTC)
    except (ValueError, OverflowError, OSError):
        raise InvalidMessageError("`timestamp` is neither ISO 8601 nor epoch seconds or milliseconds") from None


def _with_iso_time(record: object) -> object:
    if isinstance(record, Mapping) and isinstance(moment := record.get("timestamp"), datetime):
        return {**record, "timestamp": moment.isoformat()}
    return record


def _name(value: _Name | None) -> str | None:
    return None if value is None or value == "" else str(value)


def _utf8_size(text: str, field: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError:
        raise InvalidMessageError(f"`{field}` has half of a surrogate pair") from None


def _check_meta(meta: dict[str, Any]) -> None:
    try:
        size = len(_encode(meta))
    except (TypeError, ValueError, RecursionError):
        raise InvalidMessageError("`meta` cannot be written as JSON") from None
    if size > MAX_META_BYTES:
        raise InvalidMessageError(f"`meta` is larger than {MAX_META_BYTES:,} bytes")
    level: list[Any] = [meta]
    for _ in range(MAX_META_DEPTH):
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        if not (level := [child for child in children if isinstance(child, dict | list | tuple)]):
            return
    raise InvalidMessageError(f"`meta` is nested more than {MAX_META_DEPTH} deep")
