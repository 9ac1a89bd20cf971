"""Prometheus metrics. No label holds users' text or has unbounded values."""

from collections import Counter as Tally
from collections.abc import Iterable
from contextlib import AbstractContextManager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from illocute.engine.step import Oddity
from illocute.events import Event, event_type

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"illocute_{name}", meaning, labels, registry=registry)

        self.events = counter("events", "Events produced, not counting repeats.", "type")
        self.duplicates = counter("duplicates", "Messages ignored because their id and text were seen before.")
        self.redeliveries = counter("redeliveries", "Records that Kafka delivered again after they were applied.")
        self.conflicts = counter("conflicts", "State writes refused because another worker wrote first.")
        self.forced_paths = counter("forced_paths", "Times that labels were settled before all paths agreed.")
        self.resets = counter("state_resets", "Losses of state: the whole store, or one conversation's.", "cause")
        for cause in ("store_wiped", "damaged", "model_changed"):
            self.resets.labels(cause)
        self.lag = Gauge("illocute_consumer_lag_records", "Records waiting for this worker.", registry=registry)
        self._stages = Histogram(
            "illocute_stage_seconds", "Time a batch spends in a stage.", ["stage"], registry=registry, buckets=_SECONDS
        )

    def stage(self, name: str) -> AbstractContextManager[object]:
        return self._stages.labels(name).time()

    def count_events(self, events: Iterable[Event]) -> None:
        for kind, count in Tally(map(event_type, events)).items():
            self.events.labels(kind).inc(count)

    def count_oddities(self, oddities: Iterable[Oddity]) -> None:
        counters = {
            Oddity.DUPLICATE: self.duplicates,
            Oddity.FORCED_PATH: self.forced_paths,
            Oddity.MODEL_CHANGE: self.resets.labels("model_changed"),
        }
        for oddity in oddities:
            counters[oddity].inc()
