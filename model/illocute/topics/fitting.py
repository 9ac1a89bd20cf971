"""Fit LDA with gensim, one conversation to a document (section 3.4 of the paper)."""

from collections.abc import Iterable, Sequence
from importlib.resources import files

import numpy as np
from gensim.corpora import Dictionary
from gensim.matutils import corpus2csc
from gensim.models import LdaModel, TfidfModel
from gensim.parsing.preprocessing import STOPWORDS

from illocute.arrays import Floats
from illocute.errors import FewWordsError
from illocute.topics.lda import TopicModel, content_words

VOCABULARY_SIZE = 5_000
# A word from fewer conversations may be somebody's name or secret.
MIN_CONVERSATIONS = 5

STOP_WORDS = STOPWORDS | set(files(__package__).joinpath("stop_words.txt").read_text().split())

Bag = list[tuple[int, int]]


class Documents:
    """Raises `FewWordsError` if there is too little to find topics in."""

    def __init__(self, conversations: Iterable[str]) -> None:
        words = [[word for word in content_words(text) if word not in STOP_WORDS] for text in conversations]
        self._dictionary = Dictionary(words)
        self._dictionary.filter_extremes(no_below=MIN_CONVERSATIONS, no_above=1.0, keep_n=VOCABULARY_SIZE)
        if len(self._dictionary) < 2:
            raise FewWordsError(f"topics need content words that occur in at least {MIN_CONVERSATIONS} conversations")
        self._bags = [bag for bag in map(self._dictionary.doc2bow, words) if bag]

    def fit(self, topics: int, seed: int) -> TopicModel:
        lda = LdaModel(id2word=self._dictionary, num_topics=topics, random_state=seed)
        lda.state.sstats = 0.1 * lda.state.sstats + _clustered_counts(self._bags, len(self._dictionary), topics, seed)
        lda.sync_state()
        lda.update(self._bags, passes=4, update_every=0, eval_every=0)
        return from_gensim(lda)


def from_gensim(lda: LdaModel) -> TopicModel:
    return TopicModel([lda.id2word[index] for index in range(lda.num_terms)], lda.state.get_lambda(), lda.alpha)


def _clustered_counts(corpus: Sequence[Bag], words: int, topics: int, seed: int) -> Floats:
    """[topics, words] of a spherical k-means. From a random start, LDA mixes the subjects of short chats."""
    counts, vectors = (corpus2csc(bags, words).T.tocsr() for bags in (corpus, TfidfModel(corpus)[corpus]))
    sizes = np.asarray(counts.sum(axis=1)).ravel()
    first = np.random.default_rng(seed).choice(len(corpus), topics, replace=len(corpus) < topics, p=sizes / sizes.sum())
    centres = vectors[first].toarray()
    for _ in range(20):
        members = np.eye(topics)[(vectors @ centres.T).argmax(axis=1)]  # [documents, topics]
        centres = (vectors.T @ members).T
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-12
    return np.asarray((counts.T @ members).T, np.float32)
