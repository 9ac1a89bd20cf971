"""Where the two attentions look in each utterance of a conversation (figure 5 of the paper)."""

import re
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
import torch
from msgspec import Struct

from illocute.arrays import Floats
from illocute.evaluation.labelling import as_heard, label
from illocute.model import Model
from illocute.text.pieces import Vocabulary, clip
from illocute.training.corpus import Conversation
from illocute.training.examples import Batch, Window

START, END = "[start]", "[end]"
_WORD = re.compile(r"\[redacted:\w+]|(?:https?://|www\.)\S+|@?\w+(?:['\u2019]\w+)*|\S")


class Word(Struct, frozen=True):
    text: str
    act: float
    topic: float


class Explanation(Struct, frozen=True):
    text: str  # redacted
    act: str
    confidence: float
    topic: list[str]  # the leading words of the conversation's topic, if it has one yet
    words: list[Word]  # between the marks that the network reads at either end; each attention sums to 1


def explain(model: Model, conversation: Conversation) -> list[Explanation]:
    tags = [one.tag for one in label(model, [conversation])[0]]
    with torch.no_grad():
        attention = Batch([Window.of(as_heard(tags), model)]).score(model).attention
    return [
        Explanation(
            tag.text,
            tag.act,
            tag.confidence,
            model.topics.top_words(tag.topic.id, 4) if tag.topic else [],
            _by_word(model.vocabulary, clip(tag.text), weights.numpy()),
        )
        for tag, weights in zip(tags, attention, strict=True)
    ]


def _by_word(vocabulary: Vocabulary, text: str, weights: Floats) -> list[Word]:
    """Add up the [pieces, 2] weights within each word."""
    words = list(_WORD.finditer(text))
    starts = [word.start() for word in words]
    inner: Sequence[int] = [bisect_right(starts, end - 1) for _, end in vocabulary.offsets(text)[1:-1]]
    totals = np.zeros((len(words) + 2, 2))
    np.add.at(totals, [0, *inner, len(words) + 1], weights)
    names = [START, *(word[0] for word in words), END]
    return [Word(name, *pair) for name, pair in zip(names, totals.round(4).tolist(), strict=True)]
