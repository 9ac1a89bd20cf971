"""Recognise a speaker or a message again without storing either."""

import hashlib
from enum import Enum, auto

REMEMBERED_MESSAGES = 256
_ID_BYTES, _TEXT_BYTES = 7, 5


class Novelty(Enum):
    NEW = auto()
    DUPLICATE = auto()
    EDIT = auto()


class Fingerprinter:
    """Hashes under a key, so that stolen state cannot be checked against guessed text."""

    def __init__(self, key: bytes) -> None:
        key = hashlib.blake2b(key).digest()
        self._keyed = {size: hashlib.blake2b(key=key, digest_size=size) for size in (8, _ID_BYTES, _TEXT_BYTES)}

    def of(self, text: str, size: int = 8) -> bytes:
        hashed = self._keyed[size].copy()
        hashed.update(text.encode())
        return hashed.digest()

    def recall(self, seen: bytes, message_id: str, text: str) -> tuple[Novelty, bytes]:
        """Say whether the fingerprints in `seen` have this message, and return them with it."""
        name = self.of(message_id, _ID_BYTES)
        entry = name + self.of(text, _TEXT_BYTES)
        if entry in seen:
            return Novelty.DUPLICATE, seen
        return Novelty.EDIT if name in seen else Novelty.NEW, (seen + entry)[-REMEMBERED_MESSAGES * len(entry) :]
