"""A fitted LDA model and inference with it."""

import hashlib
import json
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save
from scipy.special import digamma

from illocute import bundled
from illocute.arrays import Floats
from illocute.errors import ModelError, NewerFormatError

FORMAT = 1
FILE_NAME = "topics.safetensors"  # in a model folder

# gensim's stopping rule.
_ITERATIONS, _TOLERANCE = 50, 1e-3
_MAX_WORDS = 200
# Links, addresses and redactions are matched in order to be skipped.
_WORD = re.compile(r"https?://\S+|www\.\S+|@[\w.-]+|\[redacted:\w+]|\b([a-z]{3,24})\b(?!['\u2019]t)")


def content_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word]


class TopicModel:
    """The variational topic-word parameters of Hoffman, Blei and Bach (2010).

    Args:
        words: the vocabulary.
        word_weights: [topics, words], the paper's lambda.
        alpha: [topics], the prior on a document's topics.
        version: counts the updates made since training.
    """

    def __init__(self, words: Sequence[str], word_weights: Floats, alpha: Floats, version: int = 0) -> None:
        self.words, self.word_weights, self.alpha, self.version = list(words), word_weights, alpha, version
        self._ids = {word: index for index, word in enumerate(words)}
        expected_log = digamma(word_weights) - digamma(word_weights.sum(axis=1, keepdims=True))
        self._affinity: Floats = np.ascontiguousarray(np.exp(expected_log - expected_log.max(axis=0)).T)

    def __len__(self) -> int:
        return len(self.alpha)

    def top_words(self, topic: int, count: int = 8) -> list[str]:
        return [self.words[index] for index in np.argsort(-self.word_weights[topic])[:count]]

    def shares(self) -> list[float]:
        """Each topic's part of the words that the model remembers."""
        totals = self.word_weights.sum(axis=1)
        return list(map(float, totals / totals.sum()))

    def infer(self, texts: Sequence[str], max_words: int | None = _MAX_WORDS) -> Floats:
        """[texts, topics]: how many of each text's words each topic explains (the paper's gamma minus alpha)."""
        ids = self._ids
        documents = [[ids[word] for word in content_words(text) if word in ids][:max_words] for text in texts]
        lengths = np.fromiter(map(len, documents), np.int64)
        counts = np.zeros((len(texts), len(self)), np.float32)
        moving = np.flatnonzero(lengths)
        lengths = lengths[moving]
        affinity = self._affinity[list(chain.from_iterable(documents))]  # [words of the moving texts, topics]
        for _ in range(_ITERATIONS):
            if not len(moving):
                break
            before = counts[moving]
            shares = np.exp(digamma(before + self.alpha)).repeat(lengths, axis=0) * affinity
            shares /= shares.sum(axis=1, keepdims=True)
            counts[moving] = after = np.add.reduceat(shares, lengths.cumsum() - lengths)
            # Each text stops by itself, so that its result does not depend on the rest of the batch.
            moved = np.abs(after - before).sum(axis=1) >= _TOLERANCE * len(self)
            moving, affinity, lengths = moving[moved], affinity[moved.repeat(lengths)], lengths[moved]
        return counts

    def digest(self) -> str:
        return hashlib.sha256(self.word_weights.tobytes()).hexdigest()[:10]

    def to_bytes(self) -> bytes:
        """A safetensors file, with the words in its metadata."""
        header = json.dumps({"format": FORMAT, "version": self.version, "words": self.words})
        return save({"word_weights": np.ascontiguousarray(self.word_weights), "alpha": self.alpha}, {"header": header})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Raises `NewerFormatError`, or `ModelError` if the bytes are damaged."""
        try:
            # The library reads metadata from files only. Its layout is a length, then that much JSON.
            header = json.loads(json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["header"])
            if header["format"] > FORMAT:
                raise NewerFormatError("a topic model", header["format"], FORMAT)
            tensors = load(data)
            return cls(header["words"], tensors["word_weights"], tensors["alpha"], header["version"])
        except (ValueError, KeyError, SafetensorError) as error:
            raise ModelError("the topic model is damaged") from error

    @classmethod
    def of_model(cls, folder: Path | None = None) -> Self:
        """The topics in a model folder, or the bundled model's."""
        try:
            return cls.from_bytes(((folder or bundled.CHAT) / FILE_NAME).read_bytes())
        except (OSError, ModelError) as error:
            raise ModelError(f"{folder} is not a usable model folder: {error}") from error
