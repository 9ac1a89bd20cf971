"""The corpora that can be converted, and the writing of their splits."""

import gzip
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec

from illocute.corpora import ami, bc3, dailydialog, enron_intent, mrda, multidogo, persuasion, sgd, swda
from illocute.corpora.rows import Row, SplitRows
from illocute.corpora.source import CorpusError, Source


class Size(NamedTuple):
    conversations: int
    utterances: int | None  # None where the complete corpus's count is not known

    def matches(self, complete: "Size") -> bool:
        return self.conversations == complete.conversations and complete.utterances in (None, self.utterances)


@dataclass(frozen=True)
class Corpus:
    read: Callable[[Source], SplitRows]
    credit: str
    licence: str
    complete: Mapping[str, Size]

    @property
    def non_commercial(self) -> bool:
        return "-NC" in self.licence


def _splits(*sizes: tuple[int, int | None]) -> dict[str, Size]:
    names = ("train", "validation", "test", "unused")
    return {name: Size(*size) for name, size in zip(names, sizes, strict=False)}


CORPORA = {
    "swda": Corpus(
        swda.read,
        "Switchboard Dialog Act Corpus, by Jurafsky, Shriberg and Biasca (1997) and Stolcke et al. (2000). "
        "CSV edition by Christopher Potts; split by Lee and Dernoncourt (2016).",
        "CC BY-NC-SA 3.0",
        _splits((1003, 193_325), (112, 20_218), (19, 4514), (21, 3559)),
    ),
    "mrda": Corpus(
        mrda.read,
        "ICSI Meeting Recorder Dialog Act Corpus, by Shriberg, Dhillon, Bhagat, Ang and Carvey (2004). "
        "Split by Lee and Dernoncourt (2016).",
        "not stated in these files; the NXT edition is reported to be CC BY 4.0. Ask ICSI before commercial use",
        _splits((51, 75_601), (11, 15_480), (11, 15_189), (2, 2698)),
    ),
    "dailydialog": Corpus(
        dailydialog.read,
        "DailyDialog, by Li, Su, Shen, Li, Cao and Niu (2017).",
        "CC BY-NC-SA 4.0",
        _splits((11_118, 87_170), (1000, 8069), (1000, 7740)),
    ),
    "ami": Corpus(
        ami.read,
        "AMI Meeting Corpus, by Carletta et al. (2005).",
        "CC BY 4.0",
        _splits((99, 78_264), (20, 16_402), (20, 15_844)),
    ),
    "persuasion": Corpus(
        persuasion.read,
        "Persuasion for Good, by Wang, Shi, Kim, Oh, Yang, Zhang and Yu (2019).",
        "Apache-2.0",
        _splits((207, 7565), (27, 913), (66, 2386)),
    ),
    "multidogo": Corpus(
        multidogo.read,
        "MultiDoGO, by Peskov, Clarke, Krone, Fodor, Zhang, Youssef and Diab (2019).",
        "CDLA-Permissive-1.0",
        _splits((9948, 85_249), (1419, 11_963), (2848, 24_349)),
    ),
    "sgd": Corpus(
        sgd.read,
        "Schema-Guided Dialogue, by Rastogi, Zang, Sunkara, Gupta and Khaitan (2020).",
        "CC BY-SA 4.0",
        _splits((16_142, None), (2482, None), (4201, None)),
    ),
    "enron_intent": Corpus(
        enron_intent.read,
        "Email Intent Data Set, by Parakweet Labs, Inc. (2014).",
        "Apache-2.0",
        _splits((3287, 3287), (370, 370), (992, 992)),
    ),
    "bc3": Corpus(
        bc3.read,
        "British Columbia Conversation Corpus, by Ulrich, Murray and Carenini (2008).",
        "CC BY-SA 3.0",
        _splits((25, 2062), (5, 304), (10, 856)),
    ),
}
SWDA_JOINED = replace(
    CORPORA["swda"],
    read=partial(swda.read, join_continuations=True),
    complete=_splits((1003, 177_709), (112, 18_550), (19, 4186), (21, 3348)),
)


def convert(corpus: Corpus, source: Path, output: Path) -> dict[str, Size]:
    """Write `SPLIT.jsonl.gz` in the output folder for each split, and return their sizes. Raises `CorpusError`."""
    splits: dict[str, list[Row]] = {split: [] for split in corpus.complete}
    for split, row in corpus.read(Source(source)):
        splits[split].append(row)
    if not any(splits.values()):
        raise CorpusError(f"found the corpus's files in {source}, but no labelled utterance in them")
    _write(splits, output)
    return {split: Size(len({row["conversation_id"] for row in rows}), len(rows)) for split, rows in splits.items()}


def _write(splits: Mapping[str, list[Row]], output: Path) -> None:
    """Replace no file until all are written. An empty split is written too, so that no older one stays behind."""
    try:
        output.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=output, prefix=".partial-") as staging:
            for split, rows in splits.items():
                # Without a time stamp, the same source gives the same bytes.
                data = gzip.compress(msgspec.json.Encoder().encode_lines(rows), compresslevel=6, mtime=0)
                Path(staging, f"{split}.jsonl.gz").write_bytes(data)
            for path in sorted(Path(staging).iterdir()):
                path.replace(output / path.name)
    except OSError as error:
        raise CorpusError(f"cannot write to {output}: {error.strerror}") from None
