"""Every metric, and what feeds it."""

from collections import Counter as Tally
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from itertools import product

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics

from illocute.engine.step import Oddity
from illocute.events import EVENT_TYPES, Alert, Event, Rejected, Revision, Tag
from illocute.model import Model
from illocute.security.labels import Intent, Severity
from illocute_stream.metrics.description import Description
from illocute_stream.metrics.histogram import BatchHistogram
from illocute_stream.metrics.rejections import REASONS, reason_label

_STAGES = ("read", "step", "write", "publish", "release")
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_BACKLOG_SECONDS = (30, 120, 600, 3600)
_TENTHS = [tenths / 10 for tenths in range(1, 11)]
_MESSAGES = [2**power for power in range(9)]


class Metrics:
    """Every series starts at zero, since `increase` cannot see the step by which one comes into being."""

    def __init__(self) -> None:
        # They would double the series, and tell no more than the process's start time.
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, **labels: Iterable[str]) -> Counter:
            family = Counter(f"illocute_{name}", meaning, labels, registry=registry)
            for values in product(*labels.values()) if labels else ():
                family.labels(*values)
            return family

        # The values of `act` and `topic` come from the model: see `describe`.
        self.events = counter("events", "Events produced, not counting repeats.", type=EVENT_TYPES)
        self._utterances = counter("utterances", "Utterances tagged, by their live label.", act=())
        self._revised = counter("revised_labels", "Labels changed by revisions, by the act withdrawn.", act=())
        self._topics = counter("topic_utterances", "Utterances that have a topic, by its id.", topic=())
        self._alerts = counter("alerts", "Security alerts raised.", intent=Intent, severity=Severity)
        self._rejections = counter("rejections", "Records that were not tagged.", reason=REASONS)
        self.duplicates = counter("duplicates", "Messages ignored because their id and text were seen before.")
        self.redeliveries = counter("redeliveries", "Records that Kafka delivered again after they were applied.")
        self.conflicts = counter("conflicts", "State writes refused because another worker wrote first.")
        self.forced_paths = counter("forced_paths", "Times that labels were settled before all paths agreed.")
        self.resets = counter(
            "state_resets",
            "Losses of state: the whole store, or one conversation's.",
            cause=("store_wiped", "damaged", "model_changed"),
        )

        self.lag = Gauge("illocute_consumer_lag_records", "Records waiting for this worker.", registry=registry)
        self.stalled = Gauge(
            "illocute_stalled_seconds", "Time since a batch was finished, or none found waiting.", registry=registry
        )
        self._stages = Histogram(
            "illocute_stage_seconds", "Time a batch spends in a stage.", ["stage"], registry=registry, buckets=_SECONDS
        )
        self._batches = Histogram(
            "illocute_batch_messages", "Messages in a batch, rejected ones too.", registry=registry, buckets=_MESSAGES
        )
        self._latency = BatchHistogram(
            "illocute_latency_seconds",
            "Time from a message's sending until its events are published.",
            _SECONDS + _BACKLOG_SECONDS,
        )
        self._confidence = BatchHistogram(
            "illocute_confidence_ratio", "The probability of a live label.", _TENTHS, ["act"]
        )
        self._description = Description()
        for collector in (self._latency, self._confidence, self._description):
            registry.register(collector)
        self._latency.observe_many(())
        for stage in _STAGES:
            self._stages.labels(stage)

    def describe(self, model: Model) -> None:
        """Report the model and topics now in use in place of the last, and start the series of their labels."""
        for act in model.acts:
            self._utterances.labels(act)
            self._revised.labels(act)
            self._confidence.observe_many((), act)
        for topic in range(len(model.topics)):
            self._topics.labels(topic)
        self._description.replace(model)

    def stage(self, name: str) -> AbstractContextManager[object]:
        return self._stages.labels(name).time()

    def count_batch(self, latencies: Sequence[float]) -> None:
        """Note a finished batch, by the seconds since each of its messages was sent."""
        self._batches.observe(len(latencies))
        # A sender's clock may be ahead.
        self._latency.observe_many([seconds if seconds > 0 else 0.0 for seconds in latencies])

    def count_events(self, events: Iterable[Event]) -> None:
        """Tags are tallied first, so that a series is touched once a batch. Other events are few."""
        confidences: defaultdict[str, list[float]] = defaultdict(list)
        topics: list[int] = []
        for event in events:
            match event:
                case Tag():
                    confidences[event.act].append(event.confidence)
                    if event.topic:
                        topics.append(event.topic.id)
                case Revision():
                    self.events.labels("revision").inc()
                    for change in event.changes:
                        self._revised.labels(change.from_).inc()
                case Alert():
                    self.events.labels("alert").inc()
                    self._alerts.labels(event.intent, event.severity).inc()
                case Rejected():
                    self.events.labels("rejected").inc()
                    self._rejections.labels(reason_label(event.reason)).inc()
        self.events.labels("tag").inc(sum(map(len, confidences.values())))
        for act, values in confidences.items():
            self._utterances.labels(act).inc(len(values))
            self._confidence.observe_many(values, act)
        for topic, count in Tally(topics).items():
            self._topics.labels(topic).inc(count)

    def count_oddities(self, oddities: Iterable[Oddity]) -> None:
        counters = {
            Oddity.DUPLICATE: self.duplicates,
            Oddity.FORCED_PATH: self.forced_paths,
            Oddity.MODEL_CHANGE: self.resets.labels("model_changed"),
        }
        for oddity in oddities:
            counters[oddity].inc()
