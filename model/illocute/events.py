"""The events that the engine emits, as they appear in JSON."""

import hashlib
from datetime import datetime
from typing import Any, Self, get_args

import msgspec
from msgspec import Struct

from illocute.security.labels import Intent, Severity


class ConversationEvent(Struct, tag_field="type", omit_defaults=True, gc=False):
    event_id: str
    conversation_id: str
    epoch: str  # names the record that started the conversation's state
    seq: int  # counts the epoch's events, from 0


class Topic(Struct, gc=False):
    id: int
    weight: float  # its share of the conversation's recent words
    version: int


class Tag(ConversationEvent, tag="tag"):
    """The live label of one utterance."""

    index: int
    message_id: str | None
    speaker: str | None
    text: str
    act: str
    confidence: float
    marginals: dict[str, float]
    damsl: str | None
    topic: Topic | None
    model: str
    timestamp: datetime | None = None
    role: str | None = None
    forwarded_by: str | None = None
    private: bool = False
    edited: bool = False
    truncated: bool = False
    meta: dict[str, Any] | None = None


class Change(Struct, gc=False):
    index: int
    from_: str = msgspec.field(name="from")
    to: str


class Revision(ConversationEvent, tag="revision"):
    """Corrections to earlier labels."""

    changes: list[Change]
    settled: int  # no label below this index will change again
    final: bool


class Evidence(Struct, frozen=True, gc=False):
    index: int | None  # none for text that is not tagged, such as a quote
    text: str


class Alert(ConversationEvent, tag="alert"):
    """Someone asked for, or gave away, something that they should not have."""

    intent: Intent
    severity: Severity
    score: float
    speaker: str | None
    forwarded_by: str | None
    evidence: list[Evidence]
    incident_id: str
    reasons: list[str]  # why the severity is above the intent's usual one
    message_id: str | None
    timestamp: datetime | None = None
    role: str | None = None
    private: bool = False
    meta: dict[str, Any] | None = None


class Place(Struct, frozen=True, omit_defaults=True):
    """Where a record is: in a Kafka partition, in a file, or at a position among those given to a `Tagger`."""

    topic: str | None = None
    partition: int | None = None
    offset: int | None = None
    file: str | None = None
    line: int | None = None
    run: str | float | None = None  # tells apart records that had the same position at different times

    @property
    def id(self) -> str:
        return event_id(self)


class Rejected(Struct, tag_field="type", tag="rejected", omit_defaults=True):
    """A record that was not tagged. It never holds the record's content."""

    event_id: str
    reason: str
    conversation_id: str | None = None
    topic: str | None = None
    partition: int | None = None
    offset: int | None = None
    file: str | None = None
    line: int | None = None

    @classmethod
    def at(cls, place: Place, reason: str, conversation_id: str | None = None) -> Self:
        return cls(
            place.id, reason, conversation_id, place.topic, place.partition, place.offset, place.file, place.line
        )


Event = Tag | Revision | Alert | Rejected
EVENT_TYPES = tuple(str(kind.__struct_config__.tag) for kind in get_args(Event))


def event_type(event: Event) -> str:
    return str(event.__struct_config__.tag)


def event_id(*parts: object) -> str:
    return hashlib.blake2b(msgspec.msgpack.encode(parts), digest_size=16).hexdigest()


to_json = msgspec.json.Encoder().encode
