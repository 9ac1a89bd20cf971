"""A text as the detector reads it: with disguises removed, in segments of a few sentences."""

import re
import unicodedata
from bisect import bisect_right
from functools import lru_cache

from illocute.security.spans import Span

SEGMENT_CHARS = 240

# Cyrillic and Greek letters that pass for Latin ones, and typographic dashes and quotes.
_LOOK_ALIKES = dict(
    zip(
        "аеорсухіјѕԁһӏԛԝкмтАВЕКМНОРСТХУІЈЅαορνικυΑΒΕΖΗΙΚΜΝΟΡΤΥΧɡı‐‑‒–—−‘’“”",  # noqa: RUF001
        "aeopcyxijsdhlqwkmtABEKMHOPCTXYIJSaopvikuABEZHIKMNOPTYXgi------''\"\"",
        strict=True,
    )
)
_FILLERS = "\u115f\u1160\u3164\uffa0"  # letters to Unicode, but blank
# The longest stretch that ends at a paragraph, else a sentence, else a line, else a word outside a number.
_SEGMENT = re.compile(
    rf"""(?=\S)(?:
        .{{1,{SEGMENT_CHARS}}}\Z
      | .{{40,{SEGMENT_CHARS}}}(?=\n\s?\n)
      | .{{40,{SEGMENT_CHARS}}}(?<=[.?!])(?=\s)
      | .{{40,{SEGMENT_CHARS}}}(?=\n)
      | .{{1,{SEGMENT_CHARS}}}(?=\s)(?!(?<=\d)\s\d)
      | .{{1,{SEGMENT_CHARS}}}(?=\s)
      | .{{{SEGMENT_CHARS}}})""",
    re.DOTALL | re.VERBOSE,
)


@lru_cache(maxsize=4096)
def _fold(char: str) -> str:
    """One character, or none for an invisible one."""
    if unicodedata.category(char) in ("Cf", "Mn", "Me") or char in _FILLERS:
        return ""
    if char.isdecimal():
        return str(unicodedata.decimal(char))
    plain = "".join(part for part in unicodedata.normalize("NFKD", char) if not unicodedata.combining(part))
    return _LOOK_ALIKES.get(plain, plain) if len(plain) == 1 else char


class Reading:
    """Positions are those of `folded`, unless a method says otherwise.

    >>> Reading("my \\uff50\\u0430ss\\u200bword").folded
    'my password'
    """

    def __init__(self, text: str) -> None:
        self.text = self.folded = text
        self._origins: list[int] | None = None
        if not text.isascii():
            chars = list(map(_fold, text))
            self.folded = "".join(chars)
            if len(self.folded) < len(text):
                self._origins = [*(index for index, char in enumerate(chars) if char), len(text)]
        found = list(_SEGMENT.finditer(self.folded))
        self.segments, self.starts = [one[0] for one in found], [one.start() for one in found]

    def segment_at(self, position: int) -> int:
        return max(0, bisect_right(self.starts, position) - 1)

    def bounds(self, segment: int) -> tuple[int, int]:
        """Where a segment starts and ends in `text`."""
        start = self.starts[segment]
        return self._origin(start), self._origin(start + len(self.segments[segment]))

    def in_text(self, span: Span) -> Span:
        return Span(self._origin(span.start), self._origin(span.end), span.kind)

    def _origin(self, position: int) -> int:
        return self._origins[position] if self._origins else position
