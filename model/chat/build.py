"""Write the chat model's training files: `python -m chat.build CORPORA OUTPUT`.

labelled.jsonl    public text with the labels in `labels/`
written.jsonl     the conversations in `written/`
validation-*      conversations of those two kinds that nothing is trained on
rest-CORPUS       all other text, with the acts that people's labels allow, for the teacher to label
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from chat.mappings import MAPPINGS
from chat.passages import CORPORA, Passage, chance
from illocute.training.corpus import Conversation, Row, write_conversations

HERE = Path(__file__).parent
VALIDATION_SHARE = 0.08


def act_codes() -> dict[str, str]:
    """The one-letter codes, as the labelling guide defines them."""
    return dict(re.findall(r"^\| `(\w)` \| `(\w+)` \|", (HERE / "GUIDE.md").read_text(encoding="utf-8"), re.MULTILINE))


def model_labels(corpus: str) -> dict[str, str]:
    path, acts = HERE / "labels" / f"{corpus}.txt", act_codes()
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {key: acts[code] for key, code in map(str.split, lines)}


def written_conversations() -> Iterator[Conversation]:
    acts = act_codes()
    for path in sorted((HERE / "written").glob("*.txt")):
        for number, block in enumerate(re.split(r"\n{2,}", path.read_text(encoding="utf-8").strip())):
            lines = (line.split(" ", 2) for line in block.split("\n"))
            yield [Row(f"{path.stem}-{number}", text, acts[code], speaker) for speaker, code, text in lines]


def conversation_of(corpus: str, passage: Passage, labels: dict[str, str]) -> Conversation:
    people = MAPPINGS.get(corpus, lambda _: list[str]())
    name = f"{corpus}/{passage.conversation}/{passage.part}"
    return [
        Row(name, line.text, labels.get(line.key) or people(line.row) or None, line.speaker) for line in passage.lines
    ]


def is_held_out(conversation: str) -> bool:
    return chance("validation", conversation) < VALIDATION_SHARE


def build(corpora: Path, output: Path) -> None:
    files = defaultdict(list)
    for name, corpus in CORPORA.items():
        labels = model_labels(name)
        for passage in corpus.passages(corpora):
            labelled = any(line.key in labels for line in passage.lines)
            if not is_held_out(passage.conversation):
                files["labelled" if labelled else f"rest-{name}"].append(conversation_of(name, passage, labels))
            elif labelled:
                files["validation-real"].append(conversation_of(name, passage, labels))
    for rows in written_conversations():
        files["validation-written" if is_held_out(str(rows[0].conversation_id)) else "written"].append(rows)
    for name, conversations in sorted(files.items()):
        write_conversations(output / f"{name}.jsonl", conversations)
        print(f"{name}: {sum(map(len, conversations)):,} utterances")


if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
