"""Line charts in SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor
from typing import NamedTuple

from illocute.pages import templates


class Series(NamedTuple):
    name: str
    points: Sequence[tuple[float, float]]
    is_guide: bool = False  # a dashed line with no markers


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    x_ticks: Sequence[float]

    def svg(self) -> str:
        values = [y for series in self.series for _, y in series.points]
        step = next((step for step in (0.01, 0.02, 0.05, 0.1) if max(values) - min(values) < 6 * step), 0.2)
        low = floor(min(values) / step)
        y_ticks = [step * tick for tick in range(low, max(low + 1, ceil(max(values) / step)) + 1)]
        return templates.get_template("chart.svg").render(vars(self), y_ticks=y_ticks)
