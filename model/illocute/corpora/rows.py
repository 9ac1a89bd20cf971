"""What every corpus's reader yields, and the rules that several of them share."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

Row = dict[str, Any]  # the fields of `training.corpus.Row`, and the corpus's own
SplitRows = Iterator[tuple[str, Row]]  # each row with its split, in the order of writing

NO_WORDS = "<inaudible>"


def row(conversation_id: str, speaker: str, text: str, act: str, **further: object) -> Row:
    return {"conversation_id": conversation_id, "speaker": speaker, "text": text, "act": act, **further}


def split_named(name: str) -> str:
    """Our name for an official split."""
    if name not in ("train", "dev", "test"):
        raise ValueError(f"the splits are train, dev and test, not {name}")
    return "validation" if name == "dev" else name


def listed_split(name: str, held_out: Mapping[str, str]) -> str:
    """The split whose space-separated list has the name, or else train."""
    return next((split for split, names in held_out.items() if name in names.split()), "train")


def stable_hash(text: str) -> int:
    """SHA-256 as an integer, for splits that are the same on every machine."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest())


def plain_words(text: str) -> list[str]:
    """The runs of ASCII letters and digits, in lower case."""
    return re.findall(r"[a-z0-9]+", text.lower())
