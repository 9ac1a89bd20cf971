"""Time Illocute beside a DistilBERT tagger, on one thread each: `python -m benchmarks CHAT.jsonl[.gz] [PART...]`.

The file should be real chat that no model was trained on.
"""

import argparse
import os
import tempfile
from functools import cache
from pathlib import Path

import torch

from benchmarks import interfaces, library, peer, worker
from benchmarks.chat import Chat

PEER_UTTERANCES = 768


def main(path: Path, parts: list[str]) -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    torch.set_num_threads(1)
    chat = Chat(path)
    the_peer = cache(lambda: peer.measure(chat.utterances(PEER_UTTERANCES)))
    with tempfile.TemporaryDirectory() as scratch:
        every = {
            "library": lambda: library.measure(chat, the_peer(), Path(scratch)),
            "start": lambda: library.measure_start(Path(scratch)),
            "worker": lambda: worker.measure(chat, the_peer()),
            "latency": lambda: worker.measure_latency(chat),
            "memory": lambda: worker.measure_memory(chat),
            "readers": lambda: interfaces.measure_readers(chat, Path(scratch)),
            "commands": lambda: interfaces.measure_commands(chat, Path(scratch)),
        }
        if set(parts) - every.keys():
            raise SystemExit(f"the parts are {', '.join(every)}")
        for part in parts or every:
            every[part]()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("parts", nargs="*")
    main(**vars(parser.parse_args()))
