"""What a user can say about files that the files do not say themselves."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

from illocute.messages import Message
from illocute_stream.errors import UsageError


class Format(StrEnum):
    JSONL = auto()
    JSON = auto()
    CSV = auto()
    TSV = auto()
    TRANSCRIPT = auto()
    OPENAI = auto()
    WEBVTT = auto()
    SLACK_EXPORT = auto()
    SLACK_EVENTS = auto()
    WHATSAPP = auto()
    TELEGRAM = auto()
    DISCORD = auto()
    CHATWOOT = auto()
    EML = auto()
    MBOX = auto()
    MAILDIR = auto()


class DateOrder(StrEnum):
    DMY = auto()
    MDY = auto()
    YMD = auto()


@dataclass(frozen=True)
class ReadOptions:
    format: Format | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # a message's field -> its column, or "" for none
    date_order: DateOrder | None = None
    encoding: str = "utf-8"  # of tables, transcripts, WebVTT and WhatsApp exports
    separate: bool = False  # whether equal conversation ids in two files are two conversations

    def __post_init__(self) -> None:
        if unknown := self.columns.keys() - set(Message.__struct_fields__):
            raise UsageError(f"--column {min(unknown)!r}: the fields are {', '.join(Message.__struct_fields__)}")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            raise UsageError(f"--encoding {self.encoding!r} is not a text encoding that Python knows") from None
