"""Score a chat model: `python -m chat.evaluate MODEL FILE... [--corpora FOLDER]`.

Each file has rows with one of the sixteen acts, or null. The corpora's test splits have people's own labels.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from chat.mappings import MAPPINGS
from chat.passages import Corpus
from illocute import Message, Revision, Tag, Tagger
from illocute.engine.inputs import Options
from illocute.model import Model
from illocute.training.corpus import read_conversations
from illocute.training.examples import without_punctuation


class Labelled(NamedTuple):
    live: str
    confidence: float
    revised: str


def label(model: Model, messages: Iterable[Message]) -> list[Labelled]:
    """Run the serving engine, with each message as one utterance."""
    labels = {}
    for event in Tagger(model, Options(split=False)).tag_many(messages):
        if isinstance(event, Tag):
            labels[event.conversation_id, event.index] = Labelled(event.act, event.confidence, event.act)
        for change in event.changes if isinstance(event, Revision) else ():
            key = (str(event.conversation_id), change.index)
            labels[key] = labels[key]._replace(revised=change.to)
    return list(labels.values())


def calibration_error(confidences: Sequence[float], hits: Sequence[bool]) -> float:
    """Expected calibration error, over ten bins of equal width."""
    bins = np.minimum((10 * np.array(confidences)).astype(int), 9)
    return float(np.abs(np.bincount(bins, np.subtract(confidences, hits))).sum() / len(hits))


def report_file(model: Model, path: Path) -> None:
    rows = [row for conversation in read_conversations(path) for row in conversation]
    for plain in (False, True):
        texts = (without_punctuation(row.text) if plain else row.text for row in rows)
        messages = (Message(str(r.conversation_id), t, str(r.speaker)) for r, t in zip(rows, texts, strict=True))
        pairs = [(row.acts[0], got) for row, got in zip(rows, label(model, messages), strict=True) if row.acts]
        hits = [act == got.live for act, got in pairs]
        wanted, found = Counter(act for act, _ in pairs), Counter(got.live for _, got in pairs)
        right = Counter(act for act, got in pairs if act == got.live)
        f1 = {act: 2 * right[act] / (count + found[act]) for act, count in wanted.most_common()}
        print(
            f"{path.name}{', unpunctuated' * plain}: {len(pairs)} lines, accuracy {np.mean(hits):.1%}, "
            f"re-decoded {np.mean([act == got.revised for act, got in pairs]):.1%}, "
            f"macro F1 {np.mean(list(f1.values())):.1%}, "
            f"calibration error {calibration_error([got.confidence for _, got in pairs], hits):.3f}"
        )
        if not plain:
            print("  " + ", ".join(f"{act} {score:.0%} of {wanted[act]}" for act, score in f1.items()))


def report_corpus(model: Model, corpora: Path, name: str) -> None:
    """How often the live act is one that the people's label allows, where that label says anything."""
    splits = ["train", "validation", "test"] if name == "bc3" else ["test"]  # none of BC3 is trained on
    rows = [row for split in splits for row in Corpus(f"acts/{name}").rows(corpora, split)]
    labels = label(model, (Message(row["conversation_id"], row["text"], row["speaker"]) for row in rows))
    judged = [(got.live, MAPPINGS[name](row)) for row, got in zip(rows, labels, strict=True)]
    fits = [act in allowed for act, allowed in judged if allowed]
    print(f"{name}: {np.mean(fits):.1%} of {len(fits)} mapped lines, out of {len(rows)}")
    if name in ("enron_intent", "bc3"):
        marked = {act for _, allowed in judged for act in allowed}
        precision = np.mean([bool(allowed) for act, allowed in judged if act in marked])
        print(f"  people marked {precision:.1%} of the lines that got one of those acts")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--corpora", type=Path)
    arguments = parser.parse_args()
    model = Model.load(arguments.model)
    for path in arguments.files:
        report_file(model, path)
    for name in ("persuasion", "multidogo", "enron_intent", "bc3", "dailydialog") if arguments.corpora else ():
        report_corpus(model, arguments.corpora, name)


if __name__ == "__main__":
    main()
