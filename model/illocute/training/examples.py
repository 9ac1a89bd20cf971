"""Turn conversations into the network's inputs and targets, and deal them into batches."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from illocute.arrays import Floats, Ints
from illocute.model import Model
from illocute.network.dah import Scores, Turn
from illocute.network.packing import Packing
from illocute.training.corpus import Conversation
from illocute.training.recipe import Dataset, Recipe

NO_TOPIC = -1
# Live messages need not name their speakers.
_ANONYMOUS_SHARE = 0.05


def without_punctuation(text: str) -> str:
    """Write a text as hurried people do. One that is nothing but punctuation stays.

    >>> without_punctuation("Well, I don't know. Do you?"), without_punctuation("??")
    ('well i dont know do you', '??')
    """
    return " ".join(re.sub(r"['\u2019\"]|[.,;:!?]+(?=\s|$)", "", text).lower().split()) or text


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
    def of(cls, conversation: Conversation, model: Model) -> Self:
        texts = [row.text for row in conversation]
        speakers = [None, *(None if row.speaker is None else str(row.speaker) for row in conversation)]
        weights = np.zeros((len(texts), len(model.acts)), np.float32)
        for target, row in zip(weights, conversation, strict=True):
            given = row.act if isinstance(row.act, dict) else dict.fromkeys(row.acts, 1.0)
            target[:] = [given.get(act, 0.0) for act in model.acts] if given else 1.0
        topic_counts = model.topics.infer(texts)
        return cls(
            pieces=model.vocabulary.encode(texts),
            turns=[Turn.between(*pair) for pair in pairwise(speakers)],
            weights=weights / weights.sum(axis=1, keepdims=True),
            taught=np.array([isinstance(row.act, dict) for row in conversation]),
            topics=np.where(topic_counts.any(axis=1), topic_counts.argmax(axis=1), NO_TOPIC),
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

    def __init__(self, dataset: Dataset, conversations: Sequence[Conversation], model: Model, recipe: Recipe) -> None:
        self._dataset, self._recipe = dataset, recipe
        self._windows: list[tuple[Window, list[list[int]]]] = []
        for conversation in conversations:
            whole = Window.of(conversation, model)
            plain = model.vocabulary.encode([without_punctuation(row.text) for row in conversation])
            for start in range(0, len(whole), recipe.window):
                rows = slice(start, start + recipe.window)
                self._windows.append((whole[rows], plain[rows]))

    def draw(self, random: np.random.Generator) -> Iterator[Window]:
        count = max(1, round(self._dataset.repeat * len(self._windows)))
        for index in np.resize(random.permutation(len(self._windows)), count):
            window, plain = self._windows[index]
            pieces = plain if random.random() < self._dataset.unpunctuated else window.pieces
            if self._recipe.piece_dropout:
                pieces = [self._thinned(ids, random) for ids in pieces]
            turns = [int(Turn.UNKNOWN)] * len(window) if random.random() < _ANONYMOUS_SHARE else window.turns
            yield replace(window, pieces=pieces, turns=turns)

    def _thinned(self, ids: list[int], random: np.random.Generator) -> list[int]:
        """Drop pieces at random, but not from a short utterance, which one piece can decide."""
        if len(ids) < 8:
            return ids
        kept = random.random(len(ids) - 2) >= self._recipe.piece_dropout
        return [ids[0], *(piece for piece, keep in zip(ids[1:-1], kept, strict=True) if keep), ids[-1]]
