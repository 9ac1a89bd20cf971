"""Recognise a secret again, however it is spaced or spelled, from a keyed fingerprint alone."""

import re
from collections.abc import Callable, Iterator

from illocute.security.memory import MAX_SECRETS, Secret
from illocute.security.spans import Span

# A shorter value would turn up by chance, and a longer one shows by its form.
MIN_CHARS, MAX_CHARS = 3, 256

_WORD = re.compile(r"[^\W\d_]+|\d+")
_SHORT_NUMBER, _QUANTITY = 6, re.compile(r"\d[.:]\d|[$£€]\d|\d%")
_DIGITS = {
    word: str(digit)
    for digit, word in enumerate(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])
} | {"oh": "0"}


def _plain(word: str) -> str:
    lower = word.lower()
    return _DIGITS.get(lower, lower)


class KnownSecrets:
    def __init__(self, stored: tuple[Secret, ...], hash_of: Callable[[str], bytes]) -> None:
        self._secrets, self._hash_of = {secret.fingerprint: secret for secret in stored}, hash_of

    def stored(self) -> tuple[Secret, ...]:
        return tuple(self._secrets.values())[-MAX_SECRETS:]

    def add(self, value: str, kind: str) -> bool:
        """Remember a secret, and return whether it is new."""
        plain = "".join(map(_plain, _WORD.findall(value))) or value
        secret = Secret(len(plain), self._hash_of(plain), kind)
        before = self._secrets.pop(secret.fingerprint, None)
        self._secrets[secret.fingerprint] = before or secret
        return before is None

    def find(self, text: str) -> Iterator[Span]:
        """Yield each run of whole words or numbers that spells one of the secrets."""
        sizes = {secret.size for secret in self._secrets.values() if MIN_CHARS <= secret.size <= MAX_CHARS}
        if not sizes:
            return
        starts, ends, parts, length = {}, {}, [], 0
        for word in _WORD.finditer(text):
            parts.append(_plain(word[0]))
            starts[length] = word.start()
            length += len(parts[-1])
            ends[length] = word.end()
        plain = "".join(parts)
        for size in sorted(sizes):
            for at, start in starts.items():
                if at + size in ends and (secret := self._secrets.get(self._hash_of(plain[at : at + size]))):
                    span = Span(start, ends[at + size], secret.kind)
                    if not _is_other_number(text, span):
                        yield span


def _is_other_number(text: str, span: Span) -> bool:
    """Masking a price or a time that has a PIN's digits would spoil it, and give the PIN away."""
    around = text[max(0, span.start - 2) : span.end + 2]
    digits = text[span.start : span.end].replace(".", "").replace(":", "")
    return len(digits) <= _SHORT_NUMBER and digits.isdigit() and bool(_QUANTITY.search(around))
