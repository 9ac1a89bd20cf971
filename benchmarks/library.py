"""Time the embedded engine with every feature on: `python -m benchmarks.library MESSAGES.jsonl[.gz]`.

The file should be real chat that no model was trained on. Times are CPU time, on one thread.
"""

import gzip
import sys
import time
from collections.abc import Callable, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

import msgspec
import torch
from msgspec.structs import replace

from illocute import Message, Tag, Tagger


def read_messages(path: Path, count: int) -> list[Message]:
    """Take the conversations' messages in turn, as a live stream would bring them."""
    conversations: dict[str, list[Message]] = {}
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        for row in map(msgspec.json.decode, lines):
            message = Message(row["conversation_id"], row["text"], row["speaker"])
            conversations.setdefault(message.conversation_id, []).append(message)
    return list(islice(filter(None, chain.from_iterable(zip_longest(*conversations.values()))), count))


def report(name: str, run: Callable[[Tagger], int]) -> None:
    tagger = Tagger.load()
    tagger.tag("warm up", "warm")
    start = time.process_time()
    utterances = run(tagger)
    spent = time.process_time() - start
    print(f"{name:34} {utterances:8,} utterances {1e6 * spent / utterances:8.0f} µs each", flush=True)


def in_batches(messages: Sequence[Message]) -> Callable[[Tagger], int]:
    return lambda tagger: sum(isinstance(event, Tag) for event in tagger.tag_many(messages))


def one_by_one(messages: Sequence[Message]) -> Callable[[Tagger], int]:
    return lambda tagger: sum(
        isinstance(event, Tag)
        for one in messages
        for event in tagger.tag(one.text, one.conversation_id, speaker=one.speaker)
    )


def main(path: str) -> None:
    torch.set_num_threads(1)
    messages = read_messages(Path(path), 5_000)
    report("many conversations", in_batches(messages))
    report("one conversation", in_batches([replace(one, conversation_id="one") for one in messages[:2_000]]))
    report("one message at a time", one_by_one(messages[:500]))
    text = "\n".join(message.text for message in messages)
    for size in (20_000, 200_000):
        report(
            f"one message of {size:,} bytes",
            in_batches([Message("large", text.encode()[:size].decode(errors="ignore"))]),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
