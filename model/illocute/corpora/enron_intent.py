"""Parakweet's Email Intent Data Set: sentences without their threads."""

from collections.abc import Iterator

from illocute.corpora.rows import Row, SplitRows, plain_words, row, stable_hash
from illocute.corpora.source import File, Source, reading

_ACTS = {"Yes": "intent", "No": "none"}


def read(source: Source) -> SplitRows:
    for each in _rows(source.one("Ask0729-fixed.txt"), "train"):
        # Hashing the text keeps the copies of a sentence in one split.
        held_out = stable_hash("".join(plain_words(each["text"]))) % 100 < 10
        yield "validation" if held_out else "train", each
    for each in _rows(source.one("testSet-qualifiedBatch-fixed.txt"), "test"):
        yield "test", each


def _rows(file: File, prefix: str) -> Iterator[Row]:
    with reading(file.path):
        for number, line in enumerate(file.lines()):
            label, _, text = line.partition("\t")
            if label not in _ACTS:
                raise ValueError(f"sentence {number + 1} does not start with Yes or No and a tab")
            yield row(f"{prefix}-{number:04}", "A", text.strip(), _ACTS[label])
