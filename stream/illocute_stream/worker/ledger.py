"""What the worker keeps beside a conversation's state: the records it has applied, and the events it owes."""

from typing import NamedTuple

import msgspec

from illocute.engine.state import ConversationState, dump_state, load_state
from illocute.engine.store import LEASE_SECONDS, Release, Saved, Write, new_version
from illocute.errors import DamagedStateError
from illocute.events import Place


class Outgoing(NamedTuple):
    """An event as it goes to the broker. These bytes are stored, so a repeat is identical."""

    topic: str
    key: bytes | None
    value: bytes


_Receipts = dict[int, tuple[int, float]]  # by partition: the last offset applied, and the latest record time
_encode = msgspec.msgpack.Encoder().encode
_decode_receipts = msgspec.msgpack.Decoder(_Receipts).decode
_decode_outbox = msgspec.msgpack.Decoder(list[Outgoing]).decode


class Ledger:
    """One conversation, from the moment it is read until its events are published."""

    def __init__(self, saved: Saved) -> None:
        self._saved, self.is_damaged = saved, False
        self.state: ConversationState | None = None
        self.outbox: list[Outgoing] = []
        self._receipts: _Receipts = {}
        try:
            # The state comes last, so that damage to it costs neither the receipts nor the events.
            self.outbox = _decode_outbox(saved.outbox) if saved.outbox else []
            self._receipts = _decode_receipts(saved.receipts) if saved.receipts else {}
            self.state = load_state(saved.state) if saved.state else None
        except (DamagedStateError, msgspec.DecodeError, UnicodeError):
            self.is_damaged = True

    def take(self, place: Place) -> bool:
        """Note a record as applied, and return whether it is new.

        An old offset with a later time than any seen is new too: the topic was deleted and created again.
        """
        assert place.partition is not None and place.offset is not None  # noqa: PT018
        offset, latest = self._receipts.get(place.partition, (-1, -1.0))
        time = float(place.run or 0)
        if place.offset <= offset and time <= latest:
            return False
        self._receipts[place.partition] = place.offset, max(time, latest)
        return True

    def write(self, now: float) -> Write | None:
        """What to store, or nothing if nothing has changed."""
        before = self._saved
        after = Saved(
            before.version,
            dump_state(self.state) if self.state else b"",
            _encode(self._receipts) if self._receipts else b"",
            _encode(self.outbox) if self.outbox else b"",
        )
        if after == before:
            return None
        self._saved = after._replace(version=new_version())
        # It stays due until released, since no redelivery would bring back the events of an idle re-decode.
        return Write(before.version, self._saved, self._idle_at or now + LEASE_SECONDS)

    def release(self) -> Release:
        return Release(self._saved.version, self._idle_at)

    @property
    def _idle_at(self) -> float | None:
        return self.state.idle_at if self.state else None
