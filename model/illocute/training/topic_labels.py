"""The targets of the topic task (section 3.4 of the paper)."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from illocute.arrays import Ints
from illocute.topics.lda import TopicModel
from illocute.training.corpus import Conversation
from illocute.training.recipe import Recipe

NO_TOPIC = -1
_GROUP = 64  # conversations inferred together


def document(conversation: Conversation) -> str:
    """A conversation as LDA reads it. People address each other by name, and a name is no subject."""
    names = {str(row.speaker).lower() for row in conversation}
    return " ".join(word for row in conversation for word in row.text.lower().split() if word.strip(":,") not in names)


def topic_labels(
    recipe: Recipe, conversations: Sequence[Conversation], lda: TopicModel, manual: Sequence[str]
) -> Iterator[Ints]:
    """A label for each utterance of each conversation."""
    numbers = {topic: number for number, topic in enumerate(manual)}
    remaining = iter(conversations)
    while group := list(islice(remaining, _GROUP)):
        lengths = list(map(len, group))
        if recipe.topic_labels == "manual":
            labels = np.array([numbers.get(str(row.topic), NO_TOPIC) for rows in group for row in rows])
        elif recipe.topic_labels == "conversation":
            labels = _leading(lda, [" ".join(row.text for row in rows) for rows in group]).repeat(lengths)
        else:
            labels = _leading(lda, [row.text for rows in group for row in rows])
        yield from np.split(labels, np.cumsum(lengths)[:-1])


def _leading(lda: TopicModel, texts: Sequence[str]) -> Ints:
    counts = lda.infer(texts, max_words=None)
    return np.where(counts.any(axis=1), counts.argmax(axis=1), NO_TOPIC)
