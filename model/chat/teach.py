"""Have the teacher label text for the bundled model: `python -m chat.teach TEACHER FOLDER`.

Reads the `rest-*` files that `chat.build` wrote, and writes `taught-*` beside them. Finished files are kept.
"""

import sys
from itertools import accumulate
from pathlib import Path

from rich.progress import track

from chat.passages import chance
from illocute.model import Model
from illocute.training.corpus import read_conversations, write_conversations
from illocute.training.teaching import teach

# Utterances from each corpus. Transcripts and role play would swamp the typed, free text.
LIMITS = {
    "ubuntu_irc": 90_000,
    "spamassassin": 15_000,
    "star": 6_000,
    "sgd": 12_000,
    "multidogo": 6_000,
    "ami": 12_000,
    "mrda": 12_000,
}


def main(teacher_folder: Path, folder: Path) -> None:
    teacher = Model.load(teacher_folder)
    for name, limit in LIMITS.items():
        if (output := folder / f"taught-{name}.jsonl").exists():
            continue
        shuffled = sorted(
            read_conversations(folder / f"rest-{name}.jsonl"), key=lambda rows: chance(str(rows[0].conversation_id))
        )
        chosen = shuffled[: sum(total <= limit for total in accumulate(map(len, shuffled)))]
        write_conversations(output, track(teach(teacher, chosen), name, total=len(chosen)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
