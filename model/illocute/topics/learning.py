"""Keep a topic model learning from a stream: online LDA with a vocabulary of fixed size that takes in new words."""

import time
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from gensim.models.ldamodel import LdaModel, LdaState

from illocute.arrays import Doubles
from illocute.events import Event, Tag
from illocute.topics.fitting import MIN_CONVERSATIONS, STOP_WORDS, VOCABULARY_SIZE
from illocute.topics.lda import TopicModel, content_words

# The model forgets at the rate that leaves it about this many documents' worth of words.
MEMORY_DOCUMENTS = 20_000

_FULL_BATCH_WORDS = 50_000
_MAX_CANDIDATES, _MAX_NAMES = 50_000, 10_000
_MAX_NEW_SHARE = 0.1  # of the vocabulary, in one update
# A new word's counts in its first topic and in the rest. A topic with none at all would never claim it.
_HOME_COUNT, _OTHER_COUNT = 2.0, 0.1


class TopicLearner:
    """Each update changes the topics where they stand, so a topic keeps its id.

    A document is what one conversation said since the last update.
    """

    def __init__(self, topics: TopicModel, update_seconds: float = 60, vocabulary_size: int = VOCABULARY_SIZE) -> None:
        self.topics, self._vocabulary_size = topics, max(vocabulary_size, len(topics.words))
        self._update_seconds, self._updated_at, self._waiting_words = update_seconds, time.monotonic(), 0
        self._documents: defaultdict[str, Counter[str]] = defaultdict(Counter)
        # Neither of these is ever stored. The least recently seen go first.
        self._candidates: OrderedDict[str, set[str]] = OrderedDict()  # unknown words, with where they were seen
        self._names: OrderedDict[str, None] = OrderedDict()  # of speakers

    @property
    def is_due(self) -> bool:
        """Whether a mini-batch is full, or has waited long enough."""
        is_time = time.monotonic() - self._updated_at >= self._update_seconds
        return self._waiting_words >= (1 if is_time else _FULL_BATCH_WORDS)

    def observe(self, events: Iterable[Event]) -> None:
        for tag in (event for event in events if isinstance(event, Tag) and not event.private):
            for name in content_words(tag.speaker or ""):
                self._names[name] = None
                self._names.move_to_end(name)
            if words := [word for word in content_words(tag.text) if word not in STOP_WORDS]:
                self._documents[tag.conversation_id].update(words)
                self._waiting_words += len(words)
        _trim(self._names, _MAX_NAMES)

    def update(self) -> TopicModel:
        """Learn from what was observed, and return the next version of the topics."""
        documents, self._documents, self._waiting_words = self._documents, defaultdict(Counter), 0
        before, self._updated_at = self.topics, time.monotonic()
        prior = 1 / len(before)  # gensim's eta
        words, counts = self._with_new_words(documents, np.maximum(before.word_weights - prior, 0, dtype=np.float64))
        ids = {word: index for index, word in enumerate(words)}
        bags = [[(ids[word], count) for word, count in said.items() if word in ids] for said in documents.values()]
        if bags := [bag for bag in bags if bag]:
            lda = LdaModel(
                id2word=dict(enumerate(words)),
                num_topics=len(before),
                alpha=before.alpha,
                random_state=before.version,
                dtype=np.float64,
            )
            lda.state.sstats, lda.state.numdocs = counts, max(MEMORY_DOCUMENTS, 2 * len(bags))
            lda.sync_state()
            batch = LdaState(lda.eta, counts.shape, np.float64)
            lda.do_estep(bags, batch)
            lda.do_mstep(len(bags) / lda.state.numdocs, batch)
            self.topics = TopicModel(words, lda.state.get_lambda().astype(np.float32), before.alpha, before.version + 1)
        return self.topics

    def _with_new_words(self, documents: dict[str, Counter[str]], counts: Doubles) -> tuple[list[str], Doubles]:
        """Admit the words that enough conversations have used, in place of the least used of the rest."""
        words, known, used = self.topics.words, set(self.topics.words), Counter[str]()
        for conversation, said in documents.items():
            used.update(said.keys())
            for word in said.keys() - known:
                seen_in = self._candidates.setdefault(word, set())
                self._candidates.move_to_end(word)
                if len(seen_in) < MIN_CONVERSATIONS:
                    seen_in.add(conversation)
        proven = (w for w, _ in used.most_common() if len(self._candidates.get(w, ())) >= MIN_CONVERSATIONS)
        new = [word for word in proven if word not in self._names][
            : max(1, int(_MAX_NEW_SHARE * self._vocabulary_size))
        ]
        for word in new:
            del self._candidates[word]
        _trim(self._candidates, _MAX_CANDIDATES)

        most_used_first = np.lexsort((-counts.sum(axis=0), [word not in used for word in words]))
        kept = np.sort(most_used_first[: self._vocabulary_size - len(new)])
        return [*(words[index] for index in kept), *new], np.hstack(
            [counts[:, kept], self._first_counts(new, documents)]
        )

    def _first_counts(self, new: list[str], documents: dict[str, Counter[str]]) -> Doubles:
        """A new word joins the topic of the words around it. If those are new too, they take the smallest topic."""
        columns, smallest = {word: column for column, word in enumerate(new)}, np.argmin(self.topics.shares())
        using = [(said, found) for said in documents.values() if (found := said.keys() & columns.keys())]
        mixtures = self.topics.infer([" ".join(said.elements()) for said, _ in using])
        votes = np.zeros((len(new), len(self.topics)))
        for mixture, (said, found) in zip(mixtures, using, strict=True):
            mixture[smallest] += sum(said[word] for word in found)
            votes[[columns[word] for word in found]] += mixture
        return np.where(np.arange(len(self.topics))[:, None] == votes.argmax(axis=1), _HOME_COUNT, _OTHER_COUNT)


def _trim(recent: OrderedDict[str, Any], size: int) -> None:
    while len(recent) > size:
        recent.popitem(last=False)
