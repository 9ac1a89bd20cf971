"""Train and score a run once. Both results are kept in `build/paper`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from illocute.evaluation.labelling import label
from illocute.evaluation.scores import bootstrap, is_right
from illocute.model import Model
from illocute.records.files import Layout
from illocute.training.corpus import read_conversations
from illocute.training.data import Data
from illocute.training.examples import hurried
from illocute.training.recipe import read_recipe
from illocute.training.trainer import train

ROOT = Path(__file__).parents[2]
BUILD, RECIPES = ROOT / "build/paper", ROOT / "model/recipes/paper"

Layer = str | dict[str, Any]  # a recipe under `RECIPES`, or settings


class Tally(msgspec.Struct):
    """For each conversation, how many of its labels are right, and how many it has."""

    right: list[int]
    sizes: list[int]

    @property
    def share(self) -> float:
        return sum(self.right) / sum(self.sizes)

    def __sub__(self, other: "Tally") -> "Tally":
        return Tally([ours - theirs for ours, theirs in zip(self.right, other.right, strict=True)], self.sizes)

    def __format__(self, sign: str) -> str:
        low, high = bootstrap(self.right, self.sizes) or (self.share, self.share)
        return f"{100 * self.share:{sign}.1f} ({100 * low:.1f} to {100 * high:.1f})"


class Hits(msgspec.Struct):
    live: Tally
    redecoded: Tally


def corpus_file(corpus: str, split: str) -> Path:
    return read_recipe(RECIPES / f"corpora/{corpus}.toml").train[0].path.with_name(f"{split}.jsonl.gz")


def trained(name: str, *layers: Layer) -> Path:
    if not (BUILD / name / "model.json").exists():
        recipe = read_recipe(*(RECIPES / f"{one}.toml" if isinstance(one, str) else one for one in layers))
        train(recipe, Data.read(recipe), BUILD / name)
    return BUILD / name


def hits_of(
    folder: Path, corpus: str, split: str, where: Mapping[str, str] | None = None, unpunctuated: bool = False
) -> Hits:
    """What `illocute evaluate` counts, by conversation, so that two runs can be compared on the same ones."""
    kept = folder / f"{'-'.join([corpus, split, *(where or ()), *['unpunctuated'] * unpunctuated])}.hits.json"
    if not kept.exists():
        columns = read_recipe(RECIPES / f"corpora/{corpus}.toml").columns
        conversations = read_conversations(corpus_file(corpus, split), Layout(columns), where)
        labelled = label(Model.load(folder), list(map(hurried, conversations)) if unpunctuated else conversations)
        sizes = list(map(len, labelled))
        live = [sum(is_right(one.row, one.tag.act) for one in rows) for rows in labelled]
        redecoded = [sum(is_right(one.row, one.redecoded) for one in rows) for rows in labelled]
        kept.write_bytes(msgspec.json.encode(Hits(Tally(live, sizes), Tally(redecoded, sizes))))
    return msgspec.json.decode(kept.read_bytes(), type=Hits)
