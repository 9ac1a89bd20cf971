"""The verifier's examples, varied so that it learns what a line does and not where it is from."""

import random
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from illocute.security.detector import Query
from illocute.security.labels import Intent
from illocute.security.memory import RECENT_LINES, context_line
from illocute.security.reading import SEGMENT_CHARS
from illocute.security.spans import Redaction, Span
from intents.lines import Dialogue, Line

_NUMBER_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


@dataclass(frozen=True)
class Example:
    query: Query
    line: Line


def example_at(lines: Sequence[Line], position: int) -> Example:
    """The line as the engine would show it: after the last few, and the latest request for a secret before those."""
    line, first = lines[position], max(0, position - RECENT_LINES)
    asks = [at for at in range(max(0, position - 12), position) if Intent.SECRET_REQUEST in lines[at].labels]
    shown = sorted({*asks[-1:], *range(first, position)})
    context = [
        (lines[at].speaker == line.speaker, context_line(Redaction(lines[at].text, lines[at].secrets).text))
        for at in shown
    ]
    return Example(Query(line.text, context), line)


class Variation:
    def __init__(self, filler: Sequence[Line], chance: random.Random) -> None:
        self._filler, self._chance = filler, chance
        self._words = [word for line in filler[:5000] for word in line.text.split() if word.isalpha() and len(word) > 3]

    def of_written(self, dialogue: Dialogue) -> Iterator[Example]:
        """Written dialogues are short and tidy, so they are set among real lines."""
        chance = self._chance
        lines = [self._with_other_values(line) if chance.random() < 0.5 else line for line in dialogue.lines]
        if len(lines) > 1 and chance.random() < 0.25:
            lines = self._with_turns_joined(lines)
        lead = chance.choices(self._filler, k=chance.choice([0, 0, 0, 1, 2, 3]))
        lines = [*(replace(line, speaker=chance.choice("ABZ")) for line in lead), *map(self._roughened, lines)]
        return (example_at(lines, position) for position in range(len(lead), len(lines)))

    def of_public(self, lines: Sequence[Line], position: int) -> Example:
        example = example_at(lines, position)
        if example.line.labels or example.line.values:
            return example
        kept = self._chance.choice([0, 0, 1, 2, 3])
        return replace(example, query=Query(example.query.text, example.query.context[::-1][:kept][::-1]))

    def _roughened(self, line: Line) -> Line:
        luck, noise = self._chance.random(), self._chance.choice(self._filler)
        if luck < 0.05:
            return _joined(Line(line.speaker, noise.speaker[:12] + self._chance.choice(":,")), line)
        if luck < 0.13 and len(line.text) > 30 and len(line.text + noise.text) < SEGMENT_CHARS:
            padding = Line(line.speaker, noise.text)
            return _joined(padding, line) if luck < 0.09 else _joined(line, padding)
        if luck < 0.3 and all(value.end < len(line.text) for value in line.values):
            return replace(line, text=line.text.rstrip(".?!") or line.text)
        return line

    def _with_turns_joined(self, lines: Sequence[Line]) -> list[Line]:
        result = [lines[0]]
        for line in lines[1:]:
            if line.speaker == result[-1].speaker and len(result[-1].text + line.text) < SEGMENT_CHARS:
                result[-1] = _joined(result[-1], line)
            else:
                result.append(line)
        return result

    def _with_other_values(self, line: Line) -> Line:
        text, values, end = "", [], 0
        for value in line.values:
            text += line.text[end : value.start]
            new = self._other_value(line.text[value.start : value.end], value.kind)
            values.append(Span(len(text), len(text) + len(new), value.kind))
            text, end = text + new, value.end
        return replace(line, text=text + line.text[end:], values=tuple(values))

    def _other_value(self, value: str, kind: str) -> str:
        chance = self._chance
        if kind == "password" and " " not in value and chance.random() < 0.6:
            words = chance.choice(["", "", "-", "_", "."]).join(
                chance.choices(self._words, k=chance.choice([1, 1, 2, 3]))
            )
            digits = chance.choice(["", str(chance.randrange(100)), str(chance.randrange(10_000))])
            scrambled = "".join(
                chance.choices(string.ascii_letters + string.digits + "!#$%&*", k=chance.randint(6, 16))
            )
            return (
                scrambled if chance.random() < 0.25 else words + digits + chance.choice(["", "", "!", "#", "$", "?1"])
            )
        value = "".join(chance.choice(string.digits) if char.isdigit() else char for char in value)
        if value.isdigit() and len(value) <= 6 and chance.random() < 0.15:
            return " ".join(_NUMBER_WORDS[int(digit)] for digit in value)
        return value


def _joined(first: Line, second: Line) -> Line:
    moved = (value.moved(len(first.text) + 1) for value in second.values)
    return Line(first.speaker, f"{first.text} {second.text}", first.labels | second.labels, (*first.values, *moved))
