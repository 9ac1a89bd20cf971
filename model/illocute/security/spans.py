"""Places in a text that hold secrets, and the text without them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple


class Span(NamedTuple):
    start: int
    end: int
    kind: str

    def moved(self, distance: int) -> "Span":
        return Span(self.start + distance, self.end + distance, self.kind)


class Redaction:
    """A text with a placeholder for each secret. Spans that touch become one, of the kind that starts first.

    >>> redaction = Redaction("pin 4419, ok?", [Span(4, 8, "code")])
    >>> redaction.text, redaction.text[redaction.locate(6, 12)]
    ('pin [redacted:code], ok?', '[redacted:code], ok')
    """

    def __init__(self, text: str, spans: Iterable[Span]) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._shifts = [0]  # how far the text has moved after each placeholder
        kinds: list[str] = []
        for start, end, kind in sorted(spans, key=lambda span: span.start):
            if kinds and start <= self._ends[-1]:
                self._ends[-1] = max(end, self._ends[-1])
            else:
                self._starts.append(start)
                self._ends.append(end)
                kinds.append(kind)
        parts, position = [], 0
        for start, end, kind in zip(self._starts, self._ends, kinds, strict=True):
            parts += [text[position:start], f"[redacted:{kind}]"]
            self._shifts.append(self._shifts[-1] + len(parts[-1]) - (end - start))
            position = end
        self.text = "".join([*parts, text[position:]])

    def locate(self, start: int, end: int) -> slice:
        """Where a stretch of the original is in `text`, widened to whole placeholders."""
        first, last = bisect_right(self._ends, start), bisect_left(self._starts, end)
        if first < last:
            start, end = min(start, self._starts[first]), max(end, self._ends[last - 1])
        return slice(start + self._shifts[first], end + self._shifts[last])
