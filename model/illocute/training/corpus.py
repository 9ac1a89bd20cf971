"""Labelled conversations in JSON Lines."""

import gzip
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec

from illocute.errors import TrainingError

Act = Annotated[str, msgspec.Meta(min_length=1, max_length=64)]
Weight = Annotated[float, msgspec.Meta(gt=0)]


class Row(msgspec.Struct, frozen=True):
    """One utterance. Its `act` is one act, a list of which one is right, a teacher's probabilities, or null."""

    conversation_id: str | int
    text: str
    act: Act | list[Act] | dict[Act, Weight] | None
    speaker: str | int | None = None
    topic: str | int | None = None  # people's label, for `topic_labels = "manual"`

    @property
    def acts(self) -> list[str]:
        """The acts that may be right; empty for a row that is context only."""
        return [self.act] if isinstance(self.act, str) else list(self.act or ())


Conversation = list[Row]


def read_conversations(path: Path) -> list[Conversation]:
    """Read a file, gzipped or not. Conversations may be interleaved."""
    decoder = msgspec.json.Decoder(Row)
    conversations = defaultdict(list)
    place = str(path)
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    place = f"{path}, line {number}"
                    row = decoder.decode(line)
                    conversations[str(row.conversation_id)].append(row)
    except msgspec.DecodeError as error:
        raise TrainingError(f"{place}: {error}") from None
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise TrainingError(f"cannot read {path}: {error}") from None
    if not conversations:
        raise TrainingError(f"{path} has no rows")
    return list(conversations.values())


def write_conversations(path: Path, conversations: Iterable[Conversation]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.Encoder().encode_lines(row for rows in conversations for row in rows))
