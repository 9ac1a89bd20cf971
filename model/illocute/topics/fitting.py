"""Fit LDA with gensim, one conversation to a document (section 3.4 of the paper)."""

from collections.abc import Iterable
from importlib.resources import files

from gensim.corpora import Dictionary
from gensim.models import LdaModel
from gensim.parsing.preprocessing import STOPWORDS

from illocute.errors import TrainingError
from illocute.topics.lda import TopicModel, content_words

VOCABULARY_SIZE = 5_000
# A word from fewer conversations may be somebody's name or secret.
MIN_CONVERSATIONS = 3

STOP_WORDS = STOPWORDS | set(files(__package__).joinpath("stop_words.txt").read_text().split())


def fit_topics(conversations: Iterable[str], topics: int, seed: int) -> TopicModel:
    documents = [[word for word in content_words(text) if word not in STOP_WORDS] for text in conversations]
    dictionary = Dictionary(documents)
    dictionary.filter_extremes(no_below=MIN_CONVERSATIONS, no_above=1.0, keep_n=VOCABULARY_SIZE)
    if not dictionary:
        raise TrainingError(f"topics need content words that occur in at least {MIN_CONVERSATIONS} conversations")
    corpus = [bag for bag in map(dictionary.doc2bow, documents) if bag]
    return from_gensim(LdaModel(corpus, topics, dictionary, passes=6, eval_every=None, random_state=seed))


def from_gensim(lda: LdaModel) -> TopicModel:
    return TopicModel([lda.id2word[index] for index in range(lda.num_terms)], lda.state.get_lambda(), lda.alpha)
