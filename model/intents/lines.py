"""The detector's labelled text: the conversations in `written/`, and public text with the labels in `labels/`."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from chat.passages import Corpus, chance, digest
from illocute.security.labels import LABELS, Intent, Signal
from illocute.security.reading import Reading
from illocute.security.spans import Span

HERE = Path(__file__).parent
PLAIN = "plain"  # the kind of a harmless value
VALIDATION_SHARE = 0.1

# Training splits whose licences allow it. MultiDoGO's is not the one under acts/, which overlaps its security test.
CORPORA = {
    "ubuntu_irc": Corpus("security/benign_chat", source="ubuntu_irc"),
    "twitter_support": Corpus("security/benign_chat", source="twitter_support"),
    "spamassassin": Corpus("security/benign_email"),
    "star": Corpus("security/star_bank"),
    "multidogo": Corpus("security/multidogo"),
    "persuasion": Corpus("acts/persuasion"),
    "enron_intent": Corpus("acts/enron_intent"),
}
_CODES = dict(re.findall(r"^\| `(\w+)` \| `(\w+)` \|", (HERE / "GUIDE.md").read_text(encoding="utf-8"), re.MULTILINE))
_VALUE = re.compile(r"\{\{(\w+):(.*?)\}\}(?!\})")


@dataclass(frozen=True)
class Line:
    speaker: str
    text: str
    labels: frozenset[Intent | Signal] = frozenset()
    values: tuple[Span, ...] = ()
    key: str = ""  # of a public line
    was_mined: bool = False
    is_labelled: bool = True  # or it was not mined, or was too doubtful to label

    @property
    def secrets(self) -> list[Span]:
        return [value for value in self.values if value.kind != PLAIN]


@dataclass(frozen=True)
class Dialogue:
    source: str
    lines: list[Line]
    is_held_out: bool


def is_held_out(conversation: str) -> bool:
    return chance("intents", conversation) < VALIDATION_SHARE


def written_dialogues() -> Iterator[Dialogue]:
    for path in sorted((HERE / "written").glob("*.txt")):
        for number, block in enumerate(re.split(r"\n{2,}", path.read_text(encoding="utf-8").strip())):
            # Neighbours echo each other, so they are held out in runs.
            luck = chance(path.name, str(number // 12))
            yield Dialogue("written", list(map(_written_line, block.split("\n"))), luck < VALIDATION_SHARE)


def public_dialogues(root: Path) -> Iterator[Dialogue]:
    """Every line is one of the detector's segments."""
    for name, corpus in CORPORA.items():
        path = HERE / "labels" / f"{name}.txt"
        labels = {key: rest for key, *rest in map(str.split, path.read_text().splitlines())} if path.exists() else {}
        for conversation, rows in groupby(corpus.rows(root), key=lambda row: str(row["conversation_id"])):
            lines = []
            for position, row in enumerate(rows):
                for text in Reading(html.unescape(row["text"])).segments:
                    key = digest(conversation, str(position), text)
                    codes, *values = labels.get(key, ["?"])
                    spans = tuple(
                        Span(int(start), int(end), kind) for start, end, kind in (v.split(":") for v in values)
                    )
                    lines.append(Line(row["speaker"], text, _labels(codes), spans, key, key in labels, codes != "?"))
            yield Dialogue(name, lines, is_held_out(conversation))


def _written_line(line: str) -> Line:
    speaker, codes, marked = line.split(" ", 2)
    text, *rest = _VALUE.split(Reading(marked).folded)
    values = []
    for kind, value, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        values.append(Span(len(text), len(text) + len(value), kind))
        text += value + after
    return Line(speaker, text, _labels(codes), tuple(values))


def _labels(codes: str) -> frozenset[Intent | Signal]:
    names = {_CODES[code] for code in codes.split("+") if code not in ("-", "?")}
    return frozenset(label for label in LABELS if label in names)
