"""Tokenise each word once."""

import re
from collections.abc import Sequence
from itertools import chain

from tokenizers import Tokenizer

REMEMBERED_CHARS = 250_000  # about 30,000 words

# The space stays on, so that a rule for the start of a text does not apply to every word.
_words = re.compile(" ?[^ ]+").findall


class WordCache:
    """For a tokenizer whose pieces never span a space. It may be shared between threads."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._known, self._chars = tokenizer, dict[str, tuple[int, ...]](), 0

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids, with no start or end mark."""
        if self._chars > REMEMBERED_CHARS:
            self._known, self._chars = {}, 0
        known, split = self._known, list(map(_words, texts))
        if new := list(set(chain.from_iterable(split)).difference(known)):
            found = self._tokenizer.encode_batch_fast(new, add_special_tokens=False)
            known.update(zip(new, (tuple(encoding.ids) for encoding in found), strict=True))
            self._chars += sum(map(len, new))
        return [[piece for word in words for piece in known[word]] for words in split]
