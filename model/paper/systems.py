"""Every model of docs/accuracy.md, by corpus and name: `python -m paper.systems CORPUS NAME` trains one."""

import sys
from pathlib import Path

from msgspec.structs import replace

from illocute.model import Model
from illocute.training.corpus import read_conversations, write_conversations
from illocute.training.teaching import teach
from paper.runs import BUILD, Layer, corpus_file, trained


def model(corpus: str, name: str) -> Path:
    if (BUILD / f"{corpus}-{name}" / "model.json").exists():
        return BUILD / f"{corpus}-{name}"
    return trained(f"{corpus}-{name}", f"corpora/{corpus}", *_layers(corpus, name))


def _layers(corpus: str, name: str) -> list[Layer]:
    case = {"mark_case": corpus == "swda"}
    match name:
        case "bigru":
            return ["sizes/bigru", case]
        case "bigru-averaged":
            return ["sizes/bigru", case, {"averaging": 0.2}]
        case "bigru-plain":
            plain = {"path": corpus_file(corpus, "train"), "unpunctuated": 0}
            return ["sizes/bigru", case, {"train": [plain], "piece_dropout": 0, "start": "scratch"}]
        case "bigru-joint":
            together = trained("joint", "corpora/joint", "sizes/bigru", {"epochs": 2})
            return ["sizes/bigru", case, {"start": together, "epochs": 2, "learning_rate": 2e-3}]
        case "bigru-taught":
            files = (corpus_file(corpus, "train"), _taught(corpus))
            halves = [{"path": path, "repeat": 0.5, "unpunctuated": 0.1} for path in files]
            return ["sizes/bigru", case, {"train": halves}]
        case "minilm":
            return ["sizes/minilm", case]
        case "minilm-context":
            return ["sizes/minilm", case, {"network": {"encoder": {"context": 12}}}]
        case "roberta":
            return ["sizes/minilm", "sizes/roberta"]
        case "second-seed":
            return ["sizes/small", "systems/dah-crf", {"seed": 2}]
        case _:
            return ["sizes/small", f"systems/{name}"]


def _taught(corpus: str) -> Path:
    """The training split, with the MiniLM model's probabilities in place of people's labels."""
    if not (path := BUILD / f"{corpus}-taught.jsonl").exists():
        labelled = read_conversations(corpus_file(corpus, "train"))
        unlabelled = [[replace(row, act=None) for row in rows] for rows in labelled]
        write_conversations(path, teach(Model.load(model(corpus, "minilm")), unlabelled))
    return path


if __name__ == "__main__":
    print(model(*sys.argv[1:]))
