"""Real chat, dealt into as many conversations as a benchmark wants."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import msgspec

from illocute import Message
from illocute.text.splitting import split_utterances


class Chat:
    """JSON Lines with `speaker` and `text`, in which each conversation's lines are together and in order."""

    def __init__(self, path: Path) -> None:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
            self.lines: list[tuple[str, str]] = [(r["speaker"], r["text"]) for r in map(msgspec.json.decode, lines)]

    def messages(self, count: int, conversations: int, first: int = 0) -> Iterator[Message]:
        """Conversations take turns. Each is a stretch of the file, and they start evenly spread over it."""
        stride = max(1, len(self.lines) // conversations)
        for number in range(first, first + count):
            position, conversation = divmod(number, conversations)
            speaker, text = self.lines[(conversation * stride + position) % len(self.lines)]
            yield Message(str(conversation), text, speaker, str(number))

    def utterances(self, count: int) -> list[str]:
        """An even sample, split as the engine would."""
        return [one for message in self.messages(count, count) for one in split_utterances(message.text)][:count]
