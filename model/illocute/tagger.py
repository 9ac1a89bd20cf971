"""The embedded engine: the step, with its states in memory."""

import itertools
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from illocute.engine.inputs import BATCH_MESSAGES, Arrival, End, Idle, Input, Options, Record, arrive, batched
from illocute.engine.state import dump_state, load_state
from illocute.engine.step import Oddity, step
from illocute.engine.store import MemoryStore, Saved, Write, new_version
from illocute.events import Event, Place, Rejected
from illocute.model import Model


class Applied(NamedTuple):
    events: list[list[Event]]  # one list for each input
    evictions: list[Event]  # the final revisions of the conversations that were forgotten to make room
    oddities: list[Oddity]

    @property
    def all_events(self) -> list[Event]:
        return list(itertools.chain(*self.events, self.evictions))


class Tagger:
    """Tags any number of interleaved conversations. It may be shared between threads.

    Past `max_conversations`, the stalest is ended and forgotten. A later message starts it in a new epoch.

    >>> tagger = Tagger.load()
    >>> [tag.act for tag in tagger.tag("Hi! Can you send me the invoice?", speaker="ana")]
    ['greeting', 'request']
    """

    def __init__(
        self,
        model: Model,
        options: Options | None = None,
        clock: Callable[[], float] = time.time,
        max_conversations: int | None = None,
    ) -> None:
        self.model, self.options, self._clock = model, options or Options(), clock
        self._max_conversations = max_conversations
        self._store = MemoryStore(self.options.expiry_seconds, clock)
        self._lock = threading.Lock()
        self._run, self._offsets = secrets.token_hex(8), itertools.count()

    @classmethod
    def load(cls, folder: str | Path | None = None, *, max_conversations: int | None = None, **options: Any) -> Self:
        """Load the bundled model, or the one in `folder`, with any of the fields of `Options`."""
        return cls(Model.load(folder), Options(**options), max_conversations=max_conversations)

    def tag(self, text: str, conversation_id: str | int = "default", **fields: Any) -> list[Event]:
        """Tag the next message of a live conversation. `fields` are the message's others, such as `speaker`."""
        return self.apply([self._arrive({"conversation_id": conversation_id, "text": text, **fields})])

    def tag_many(self, messages: Iterable[Record]) -> Iterator[Event]:
        """Tag messages (objects, mappings or JSON bytes) in batches, and end their conversations after the last."""
        conversations: set[str] = set()
        for batch in batched(map(self._arrive, messages)):
            conversations.update(arrival.conversation_id for arrival in batch if isinstance(arrival, Arrival))
            yield from self.apply(batch)
        yield from self.end(*conversations) if conversations else ()

    def idle(self) -> list[Event]:
        """Re-decode the conversations that have gone quiet. A live program calls this every second or so."""
        with self._lock:
            due = self._store.claim_due(self._clock())
        return self._in_batches([Idle(conversation) for conversation in due])

    def end(self, *conversation_ids: str | int) -> list[Event]:
        """Settle the labels of these conversations, or of all. A later message continues where they stopped."""
        with self._lock:
            names = sorted(map(str, conversation_ids or self._store))
        return self._in_batches([End(name) for name in names])

    def apply(self, batch: Sequence[Input | Rejected]) -> list[Event]:
        """Run one step. Events come in the order of the batch, in which rejections keep their places."""
        return self.apply_each(batch).all_events

    def apply_each(self, batch: Sequence[Input | Rejected]) -> Applied:
        """Run one step, and tell which input led to which events."""
        inputs = [given for given in batch if not isinstance(given, Rejected)]
        with self._lock:
            before = self._store.read({given.conversation_id for given in inputs})
            states = {name: load_state(saved.state) for name, saved in before.items() if saved.state}
            outcome = step(self.model, states, inputs, self._clock(), self.options)
            self._store.write(
                {
                    name: Write(before[name].version, Saved(new_version(), dump_state(state)), state.idle_at)
                    for name, state in outcome.states.items()
                }
            )
            evictions = self._make_room()
        results = iter(outcome.events)
        events: list[list[Event]] = [[given] if isinstance(given, Rejected) else next(results) for given in batch]
        return Applied(events, evictions, [oddity for _, oddity in outcome.oddities])

    def _make_room(self) -> list[Event]:
        if self._max_conversations is None or not (evicted := self._store.evict(keep=self._max_conversations)):
            return []
        states = {name: load_state(saved.state) for name, saved in evicted.items()}
        outcome = step(self.model, states, [End(name) for name in states], self._clock(), self.options)
        return list(itertools.chain(*outcome.events))

    def _arrive(self, record: Record) -> Arrival | Rejected:
        return arrive(record, Place(offset=next(self._offsets), run=self._run))

    def _in_batches(self, inputs: Sequence[Input]) -> list[Event]:
        starts = range(0, len(inputs), BATCH_MESSAGES)
        return [event for start in starts for event in self.apply(inputs[start : start + BATCH_MESSAGES])]
