"""The order of commits, which is the whole delivery promise. `docs/delivery.md` follows the same steps."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from illocute.engine.inputs import Arrival, Idle, Options
from illocute.engine.step import step
from illocute.engine.store import Store
from illocute.events import Alert, Event, Rejected, event_type, to_json
from illocute.model import Model
from illocute_stream.broker.topics import Topics
from illocute_stream.metrics import Metrics
from illocute_stream.worker.ledger import Ledger, Outgoing

log = logging.getLogger(__name__)


@dataclass
class Pipeline:
    """A call that raises, at any point, may simply be made again, by this worker or another."""

    model: Model
    options: Options
    store: Store
    topics: Topics
    publish: Callable[[Sequence[Outgoing]], None]  # returns once the broker has them all
    metrics: Metrics
    clock: Callable[[], float] = time.time

    def process(self, batch: Sequence[Arrival | Idle | Rejected]) -> None:
        """Apply a batch. Its records may be acknowledged once this returns (step 6)."""
        rejections = [given for given in batch if isinstance(given, Rejected)]
        waiting = [given for given in batch if not isinstance(given, Rejected)]
        ledgers: dict[str, Ledger] = {}
        while waiting:
            applied = self._apply(waiting)
            ledgers |= applied
            waiting = [given for given in waiting if given.conversation_id not in applied]

        # 4. Publish all that is owed, including what an earlier attempt stored and may not have sent.
        owed = [*self._outgoing(rejections), *(event for ledger in ledgers.values() for event in ledger.outbox)]
        with self.metrics.stage("publish"):
            self.publish(owed)

        # 5. Forget the events.
        with self.metrics.stage("release"):
            self.store.release({name: ledger.release() for name, ledger in ledgers.items()})
        self.metrics.count_events(rejections)

    def sweep(self) -> int:
        """Re-decode some of the conversations that have gone quiet, and return how many were due."""
        if due := self.store.claim_due(self.clock()):
            self.process([Idle(name) for name in due])
        return len(due)

    def _apply(self, inputs: Sequence[Arrival | Idle]) -> dict[str, Ledger]:
        """Return the conversations that are now up to date. Another worker changed the rest meanwhile."""
        # 1. Read the states.
        with self.metrics.stage("read"):
            saved = self.store.read({given.conversation_id for given in inputs})
        ledgers = {name: Ledger(entry) for name, entry in saved.items()}

        # 2. Run the step on what they have not seen.
        fresh = [
            given for given in inputs if isinstance(given, Idle) or ledgers[given.conversation_id].take(given.place)
        ]
        states = {name: ledger.state for name, ledger in ledgers.items() if ledger.state}
        now = self.clock()
        with self.metrics.stage("step"):
            outcome = step(self.model, states, fresh, now, self.options)
        for name, state in outcome.states.items():
            ledgers[name].state = state
        for given, events in zip(fresh, outcome.events, strict=True):
            ledgers[given.conversation_id].outbox += self._outgoing(events)

        # 3. Write each state with its receipts and its events, unless its version has moved.
        writes = {name: write for name, ledger in ledgers.items() if (write := ledger.write(now))}
        with self.metrics.stage("write"):
            refused = self.store.write(writes)

        applied = {name: ledger for name, ledger in ledgers.items() if name not in refused}
        self.metrics.conflicts.inc(len(refused))
        self.metrics.redeliveries.inc(len(inputs) - len(fresh))
        self.metrics.count_oddities(oddity for name, oddity in outcome.oddities if name in applied)
        self.metrics.count_events(
            event for events in outcome.events for event in events if event.conversation_id in applied
        )
        if damaged := sum(ledger.is_damaged for ledger in applied.values()):
            log.error("%d conversations had damaged state, and go on in a new epoch", damaged)
            self.metrics.resets.labels("damaged").inc(damaged)
        return applied

    def _outgoing(self, events: Iterable[Event]) -> Iterator[Outgoing]:
        for event in events:
            key, value = event.conversation_id.encode() if event.conversation_id else None, to_json(event)
            yield Outgoing(self.topics.events[event_type(event)], key, value)
            if isinstance(event, Alert):
                yield from (Outgoing(topic, key, value) for topic in self.options.policy.topics_for(event))
