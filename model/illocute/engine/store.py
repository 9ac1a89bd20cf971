"""Where states wait between steps: the contract, and the store of the embedded engine."""

import heapq
import secrets
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice
from typing import NamedTuple, Protocol

# How long a claimed conversation is left to its claimant.
LEASE_SECONDS = 10.0


class Saved(NamedTuple):
    """One conversation in a store. The default is one that is not there."""

    version: bytes = b""
    state: bytes = b""
    receipts: bytes = b""  # which records the state has taken in
    outbox: bytes = b""  # events not yet known to be published


class Write(NamedTuple):
    replaces: bytes  # the version that was read
    saved: Saved
    due: float | None  # when `claim_due` should offer the conversation


class Release(NamedTuple):
    version: bytes
    due: float | None


def new_version() -> bytes:
    """Random, as a counter would repeat itself after an expiry."""
    return secrets.token_bytes(8)


class Store(Protocol):
    def read(self, conversations: Collection[str]) -> dict[str, Saved]:
        """Return an entry for every conversation asked for."""

    def write(self, writes: Mapping[str, Write]) -> set[str]:
        """Apply each write atomically and restart its expiry. Return those refused because the version had moved."""

    def release(self, releases: Mapping[str, Release]) -> None:
        """Empty the outbox and set the due time of each conversation that is still at the given version."""

    def claim_due(self, now: float) -> list[str]:
        """Return some of the conversations that are due, and make them due again after `LEASE_SECONDS`."""


class MemoryStore:
    """A `Store` for one thread of one process."""

    def __init__(self, expiry_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._expiry_seconds, self._clock = expiry_seconds, clock
        self._entries: OrderedDict[str, tuple[Saved, float]] = OrderedDict()  # the first to expire comes first
        self._due: dict[str, float] = {}
        self._queue: list[tuple[float, str]] = []  # a heap of `_due`'s items, with outdated ones left in

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def read(self, conversations: Collection[str]) -> dict[str, Saved]:
        now = self._clock()
        while self._entries and next(iter(self._entries.values()))[1] <= now:
            self._due.pop(self._entries.popitem(last=False)[0], None)
        return {name: self._entries[name][0] if name in self._entries else Saved() for name in conversations}

    def write(self, writes: Mapping[str, Write]) -> set[str]:
        refused = {name for name, saved in self.read(writes).items() if saved.version != writes[name].replaces}
        expires = self._clock() + self._expiry_seconds
        for name, write in writes.items():
            if name not in refused:
                self._entries[name] = write.saved, expires
                self._entries.move_to_end(name)
                self._schedule(name, write.due)
        return refused

    def release(self, releases: Mapping[str, Release]) -> None:
        for name, saved in self.read(releases).items():
            if saved.version == releases[name].version:
                if saved.outbox:
                    self._entries[name] = saved._replace(outbox=b""), self._entries[name][1]
                self._schedule(name, releases[name].due)

    def claim_due(self, now: float) -> list[str]:
        claimed = []
        while self._queue and self._queue[0][0] <= now:
            due, name = heapq.heappop(self._queue)
            if self._due.get(name) == due:
                claimed.append(name)
                self._schedule(name, now + LEASE_SECONDS)
        return claimed

    def evict(self, keep: int) -> dict[str, Saved]:
        """Remove and return all but the `keep` conversations that were written last."""
        names = list(islice(self._entries, max(0, len(self._entries) - keep)))
        for name in names:
            self._schedule(name, None)
        return {name: self._entries.pop(name)[0] for name in names}

    def _schedule(self, name: str, due: float | None) -> None:
        if due is None:
            self._due.pop(name, None)
            return
        self._due[name] = due
        heapq.heappush(self._queue, (due, name))
        if len(self._queue) > 2 * len(self._due) + 64:
            self._queue = sorted((due, name) for name, due in self._due.items())
