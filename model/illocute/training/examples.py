"""Turn conversations into the network's inputs and targets, and deal them into batches."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, starmap
from math import ceil
from typing import Self

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from illocute.arrays import Floats, Ints
from illocute.model import Model
from illocute.network.dah import Scores, Turn
from illocute.network.packing import Packing
from illocute.training.corpus import Conversation
from illocute.training.recipe import Dataset, Recipe
from illocute.training.topic_labels import NO_TOPIC

# Live messages need not name their speakers.
_ANONYMOUS_SHARE = 0.05


def without_punctuation(text: str) -> str:
    """Write a text as hurried people do. One that is nothing but punctuation stays.

    >>> without_punctuation("Well, I don't know. Do you?"), without_punctuation("??")
    ('well i dont know do you', '??')
    """
    return " ".join(re.sub(r"['\u2019\"]|[.,;:!?]+(?=\s|$)", "", text).lower().split()) or text


def hurried(conversation: Conversation) -> Conversation:
    return [structs.replace(row, text=without_punctuation(row.text)) for row in conversation]


@dataclass(frozen=True)
class Window:
    """Consecutive utterances of one conversation."""

    pieces: list[list[int]]
    turns: list[int]
    weights: Floats  # [utterances, acts]: zero for an act that is ruled out
    taught: NDArray[np.bool_]  # [utterances]: the weights are probabilities, and not merely a set of acts
    topics: Ints  # [utterances]

    def __len__(self) -> int:
        return len(self.turns)

    def __getitem__(self, rows: slice) -> "Window":
        turns = [Turn.UNKNOWN, *self.turns[rows][1:]]
        return Window(self.pieces[rows], turns, self.weights[rows], self.taught[rows], self.topics[rows])

    @classmethod
    def of(cls, conversation: Conversation, model: Model, topics: Ints | None = None) -> Self:
        texts = [row.text for row in conversation]
        speakers = [None, *(None if row.speaker is None else str(row.speaker) for row in conversation)]
        weights = np.zeros((len(texts), len(model.acts)), np.float32)
        columns = {act: column for column, act in enumerate(model.acts)}
        for target, row in zip(weights, conversation, strict=True):
            given = row.act if isinstance(row.act, dict) else dict.fromkeys(row.acts or model.acts, 1.0)
            for act, weight in given.items():
                target[columns[act]] = weight
        return cls(
            pieces=model.vocabulary.encode(texts),
            turns=[Turn.between(*pair) for pair in pairwise(speakers)],
            weights=weights / weights.sum(axis=1, keepdims=True),
            taught=np.array([isinstance(row.act, dict) for row in conversation]),
            topics=np.full(len(texts), NO_TOPIC) if topics is None else topics,
        )


class Batch:
    """Windows that go through the network together."""

    def __init__(self, windows: Sequence[Window]) -> None:
        self.packing = Packing([len(window) for window in windows])
        self.pieces = [pieces for window in windows for pieces in window.pieces]
        self.turns = [turn for window in windows for turn in window.turns]
        self.weights = np.concatenate([window.weights for window in windows])
        self.taught = np.concatenate([window.taught for window in windows])
        self.topics = np.concatenate([window.topics for window in windows])

    def __len__(self) -> int:
        return len(self.turns)

    def score(self, model: Model) -> Scores:
        return model.network.forward(self.pieces, self.turns, self.packing)


def in_batches(windows: Iterable[Window], utterances: int) -> Iterator[Batch]:
    group, size = [], 0
    for window in windows:
        group.append(window)
        size += len(window)
        if size >= utterances:
            yield Batch(group)
            group, size = [], 0
    if group:
        yield Batch(group)


class TrainingSet:
    """One of a recipe's files, from which each epoch draws afresh."""

    def __init__(
        self,
        dataset: Dataset,
        conversations: Sequence[Conversation],
        topics: Iterable[Ints],
        model: Model,
        recipe: Recipe,
    ) -> None:
        self._dataset, self._recipe = dataset, recipe
        self._conversations: list[tuple[Window, list[list[int]]]] = []
        for conversation, labels in zip(conversations, topics, strict=True):
            whole = Window.of(conversation, model, labels)
            texts = [without_punctuation(row.text) for row in conversation if dataset.unpunctuated]
            self._conversations.append((whole, model.vocabulary.encode(texts)))

    def draw(self, random: np.random.Generator) -> Iterator[Window]:
        windows = [
            (whole[rows], plain[rows])
            for whole, plain in self._conversations
            for rows in self._cuts(len(whole), random)
        ]
        for index in np.resize(random.permutation(len(windows)), ceil(self._dataset.repeat * len(windows))):
            window, plain = windows[index]
            pieces = plain if random.random() < self._dataset.unpunctuated else window.pieces
            if self._recipe.piece_dropout:
                pieces = [self._thinned(ids, random) for ids in pieces]
            turns = [int(Turn.UNKNOWN)] * len(window) if random.random() < _ANONYMOUS_SHARE else window.turns
            yield replace(window, pieces=pieces, turns=turns)

    def _cuts(self, length: int, random: np.random.Generator) -> Iterator[slice]:
        """A long conversation is cut at other places each time, so that no utterance always lacks its context."""
        size = self._recipe.window
        first = length if length <= size else 1 + random.integers(size)
        return starmap(slice, pairwise([0, *range(first, length, size), length]))

    def _thinned(self, ids: list[int], random: np.random.Generator) -> list[int]:
        """Drop pieces at random, but not from a short utterance, which one piece can decide."""
        if len(ids) < 8:
            return ids
        kept = random.random(len(ids) - 2) >= self._recipe.piece_dropout
        return [ids[0], *(piece for piece, keep in zip(ids[1:-1], kept, strict=True) if keep), ids[-1]]
