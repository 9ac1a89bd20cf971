"""Which model and topics are in use."""

from collections.abc import Sequence

from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from illocute.model import Model

TOPIC_WORDS = 5


class Description(Collector):
    """Replaced whole, so that a scrape never sees a topic twice or not at all."""

    def __init__(self) -> None:
        self._families: Sequence[Metric] = ()

    def replace(self, model: Model) -> None:
        words = InfoMetricFamily("illocute_topic", "A topic's leading words.")
        for topic in range(len(model.topics)):
            # In alphabetical order, or every change of rank would start a new series.
            leading = " ".join(sorted(model.topics.top_words(topic, TOPIC_WORDS)))
            words.add_metric([], {"topic": str(topic), "words": leading})
        self._families = (
            InfoMetricFamily("illocute_model", "The model's name and the digest of its weights.", {"model": model.id}),
            GaugeMetricFamily("illocute_topics_version", "Updates of the topics since training.", model.topics.version),
            words,
        )

    def collect(self) -> Sequence[Metric]:
        return self._families
