"""The embedded engine: the step, with its states in memory."""

import itertools
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from illocute.engine.inputs import BATCH_MESSAGES, Arrival, End, Idle, Input, Options, Record, arrive, batched
from illocute.engine.state import dump_state, load_state
from illocute.engine.step import step
from illocute.engine.store import MemoryStore, Saved, Write, new_version
from illocute.events import Event, Place, Rejected
from illocute.model import Model


class Tagger:
    """Tags any number of interleaved conversations. It may be shared between threads.

    >>> tagger = Tagger.load()
    >>> [tag.act for tag in tagger.tag("Hi! Can you send me the invoice?", speaker="ana")]
    ['greeting', 'request']
    """

    def __init__(self, model: Model, options: Options | None = None, clock: Callable[[], float] = time.time) -> None:
        self.model, self.options, self._clock = model, options or Options(), clock
        self._store = MemoryStore(self.options.expiry_seconds, clock)
        self._lock = threading.Lock()
        self._run, self._offsets = secrets.token_hex(8), itertools.count()

    @classmethod
    def load(cls, folder: str | Path | None = None, **options: Any) -> Self:
        """Load the bundled model, or the one in `folder`, with any of the fields of `Options`."""
        return cls(Model.load(folder), Options(**options))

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
        results = iter(outcome.events)
        return [event for given in batch for event in ([given] if isinstance(given, Rejected) else next(results))]

    def _arrive(self, record: Record) -> Arrival | Rejected:
        return arrive(record, Place(offset=next(self._offsets), run=self._run))

    def _in_batches(self, inputs: Sequence[Input]) -> list[Event]:
        starts = range(0, len(inputs), BATCH_MESSAGES)
        return [event for start in starts for event in self.apply(inputs[start : start + BATCH_MESSAGES])]
