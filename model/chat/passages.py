"""Cut the public corpora into short passages of utterances, each with a key that a label can refer to."""

import gzip
import hashlib
import html
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from illocute.text.splitting import split_utterances

Row = dict[str, Any]

PASSAGE_UTTERANCES = 40
MAIL_UTTERANCES = 14


@dataclass(frozen=True)
class Line:
    key: str
    speaker: str
    text: str
    row: Row


@dataclass(frozen=True)
class Passage:
    conversation: str
    part: int
    lines: list[Line]


@dataclass(frozen=True)
class Corpus:
    """Where a corpus's training split is, and how one of its rows becomes utterances."""

    folder: str
    utterances: Callable[[str], list[str]] = lambda text: [text]
    source: str | None = None

    def passages(self, root: Path) -> Iterator[Passage]:
        for conversation, rows in groupby(self.rows(root), key=lambda row: str(row["conversation_id"])):
            lines = [
                Line(digest(conversation, str(position), text), row["speaker"], text, row)
                for position, row in enumerate(rows)
                for text in self.utterances(row["text"])
            ]
            for part, start in enumerate(range(0, len(lines), PASSAGE_UTTERANCES)):
                yield Passage(conversation, part, lines[start : start + PASSAGE_UTTERANCES])

    def rows(self, root: Path, split: str = "train") -> Iterator[Row]:
        with gzip.open(root / self.folder / f"{split}.jsonl.gz", "rt", encoding="utf-8") as lines:
            yield from (row for row in map(json.loads, lines) if self.source in (None, row.get("source")))


def digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]


def chance(*parts: str) -> float:
    """A repeatable number in [0, 1) that depends on nothing but the parts."""
    return int(digest(*parts), 16) / 16**12


def _split_mostly(share: float) -> Callable[[str], list[str]]:
    """Leave some messages whole, as the model also serves `--no-split`."""
    return lambda text: split_utterances(text) if chance(text) < share else [" ".join(text.split())]


def _tweet(text: str) -> list[str]:
    return _split_mostly(0.8)(html.unescape(text))


_FOOTER = re.compile(r"^(?:-- ?$|[-_=]{8,}|-+ ?Original Message)", re.MULTILINE)


def _mail(text: str) -> list[str]:
    """The opening sentences of what the sender wrote, with hard-wrapped lines joined."""
    body = _FOOTER.split(text, maxsplit=1)[0]
    own = "\n".join("" if line.lstrip().startswith(">") else line.strip() for line in body.splitlines())
    return split_utterances(re.sub(r"(?<=[^\n]{45})\n(?=\S)", " ", own))[:MAIL_UTTERANCES]


CORPORA = {
    "ubuntu_irc": Corpus("security/benign_chat", _split_mostly(0.5), source="ubuntu_irc"),
    "twitter_support": Corpus("security/benign_chat", _tweet, source="twitter_support"),
    "spamassassin": Corpus("security/benign_email", _mail),
    "star": Corpus("security/star_bank", _split_mostly(0.8)),
    "persuasion": Corpus("acts/persuasion"),
    "enron_intent": Corpus("acts/enron_intent"),
    "multidogo": Corpus("acts/multidogo"),
    "sgd": Corpus("acts/sgd", _split_mostly(0.8)),
    "ami": Corpus("acts/ami"),
    "mrda": Corpus("acts/mrda"),
}
