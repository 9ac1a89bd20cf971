"""Compare a chat model with people's own labels in other corpora: `python -m chat.evaluate MODEL CORPORA`."""

import sys
from itertools import groupby
from pathlib import Path
from statistics import mean

from chat.mappings import MAPPINGS
from chat.passages import Corpus
from illocute.evaluation.labelling import label
from illocute.model import Model
from illocute.training.corpus import Row


def report(model: Model, corpora: Path, name: str) -> None:
    """How often the live act is one that the people's label allows, where that label says anything."""
    splits = ["train", "validation", "test"] if name == "bc3" else ["test"]  # none of BC3 is trained on
    given = (row for split in splits for row in Corpus(f"acts/{name}").rows(corpora, split))
    rows = (Row(row["conversation_id"], row["text"], list(MAPPINGS[name](row)), row["speaker"]) for row in given)
    conversations = [list(group) for _, group in groupby(rows, lambda row: row.conversation_id)]
    judged = [(one.tag.act, one.row.acts) for labelled in label(model, conversations) for one in labelled]
    fits = [act in allowed for act, allowed in judged if allowed]
    print(f"{name}: {mean(fits):.1%} of {len(fits)} mapped lines, out of {len(judged)}")
    if name in ("enron_intent", "bc3"):
        marked = {act for _, allowed in judged for act in allowed}
        precision = mean(bool(allowed) for act, allowed in judged if act in marked)
        print(f"  people marked {precision:.1%} of the lines that got one of those acts")


def main(folder: Path, corpora: Path) -> None:
    model = Model.load(folder)
    for name in ("persuasion", "multidogo", "enron_intent", "bc3", "dailydialog"):
        report(model, corpora, name)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
