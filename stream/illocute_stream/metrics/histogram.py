"""A histogram that takes a batch of values at once."""

import math
import threading
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString


class BatchHistogram(Collector):
    """The client's own histogram walks its buckets and takes two locks for every value. This sorts a batch once."""

    def __init__(self, name: str, meaning: str, bounds: Sequence[float], labels: Sequence[str] = ()) -> None:
        self._name, self._meaning, self._labels = name, meaning, labels
        self._bounds = [*bounds, math.inf]
        self._series: dict[tuple[str, ...], tuple[list[int], float]] = {}  # cumulative counts, and the sum
        self._lock = threading.Lock()

    def observe_many(self, values: Iterable[float], *labels: str) -> None:
        """With no values, this only makes the series exist."""
        ordered = sorted(values)
        with self._lock:
            before, total = self._series.get(labels) or ([0] * len(self._bounds), 0.0)
            after = [count + bisect_right(ordered, bound) for count, bound in zip(before, self._bounds, strict=True)]
            self._series[labels] = after, total + sum(ordered)

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily(self._name, self._meaning, labels=self._labels)
        with self._lock:
            series = list(self._series.items())
        for labels, (counts, total) in series:
            family.add_metric(labels, list(zip(map(floatToGoString, self._bounds), counts, strict=True)), total)
        yield family
