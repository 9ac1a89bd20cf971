"""What can happen to a conversation, and the options that say how the engine responds."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from illocute.engine.fingerprints import Fingerprinter
from illocute.errors import InvalidMessageError
from illocute.events import Place, Rejected
from illocute.messages import Message, parse_message
from illocute.security.policy import Policy

MAX_REDECODE_EVERY = 64
BATCH_MESSAGES = 256
BATCH_WEIGHT = 2**16  # past which a batch is cut short, to bound its memory


class Arrival(NamedTuple):
    message: Message
    place: Place

    @property
    def conversation_id(self) -> str:
        return self.message.conversation_id


class Idle(NamedTuple):
    """Re-decode the conversation if it has been quiet for long enough."""

    conversation_id: str


class End(NamedTuple):
    """The input has ended."""

    conversation_id: str


Input = Arrival | Idle | End
Record = Message | Mapping[str, Any] | bytes | None


def arrive(record: Record, place: Place) -> Arrival | Rejected:
    try:
        return Arrival(record if isinstance(record, Message) else parse_message(record), place)
    except InvalidMessageError as error:
        return Rejected.at(place, str(error))


def is_full(messages: int, weight: int) -> bool:
    return messages >= BATCH_MESSAGES or weight >= BATCH_WEIGHT


def batched(arrivals: Iterable[Arrival | Rejected]) -> Iterator[list[Arrival | Rejected]]:
    batch, weight = [], 0
    for arrival in arrivals:
        batch.append(arrival)
        weight += arrival.message.weight if isinstance(arrival, Arrival) else 0
        if is_full(len(batch), weight):
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


@dataclass(frozen=True)
class Options:
    split: bool = True  # whether a message may be several utterances
    redecode_every: int = 8  # utterances
    idle_seconds: float = 30.0
    expiry_seconds: float = 7 * 24 * 3600.0  # how long a quiet conversation is remembered
    policy: Policy = field(default_factory=Policy)
    hash_key: bytes = field(default_factory=secrets.token_bytes, repr=False)

    def __post_init__(self) -> None:
        if not 1 <= self.redecode_every <= MAX_REDECODE_EVERY:
            raise ValueError(f"redecode_every must be from 1 to {MAX_REDECODE_EVERY}, not {self.redecode_every}")
        if not 0 < self.idle_seconds < self.expiry_seconds:
            raise ValueError(f"idle_seconds must be above 0 and below expiry_seconds, not {self.idle_seconds}")

    @cached_property
    def fingerprinter(self) -> Fingerprinter:
        return Fingerprinter(self.hash_key)
