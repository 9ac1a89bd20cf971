import random
from xml.etree import ElementTree

import numpy as np
import pytest
from gensim.corpora import Dictionary
from gensim.models import LdaModel

from illocute.errors import FewWordsError
from illocute.topics.coherence import choose_topics
from illocute.topics.fitting import Documents, from_gensim
from illocute.topics.lda import content_words

SUBJECTS = [["invoice", "refund", "payment", "receipt"], ["kernel", "driver", "reboot", "disk"], ["flight", "seat"]]


def documents(count, length):
    chance = random.Random(5)
    return [chance.choices(chance.choice(SUBJECTS) * 4 + chance.choice(SUBJECTS), k=length) for _ in range(count)]


def test_batched_inference_agrees_with_gensim():
    dictionary = Dictionary(documents(200, 20))
    lda = LdaModel(list(map(dictionary.doc2bow, documents(200, 20))), 3, dictionary, passes=10, random_state=3)
    texts = [*documents(30, 1), [], *documents(30, 6), ["unheard"], *documents(30, 40)]
    gamma, _ = lda.inference(list(map(dictionary.doc2bow, texts)))
    counts = from_gensim(lda).infer(list(map(" ".join, texts)))
    np.testing.assert_allclose(counts + lda.alpha, gamma, atol=0.02)


def test_a_text_gets_the_same_topics_alone_as_in_a_batch(model):
    texts = ["refund the invoice", "ok", "kernel server kernel holiday parcel"]
    np.testing.assert_array_equal(model.topics.infer(texts), np.concatenate([model.topics.infer([t]) for t in texts]))


def test_stop_words_and_words_of_one_conversation_are_not_topic_words():
    texts = [f"thanks for the {' '.join(words)}" for words in documents(40, 8)] + ["marmot " * 50]
    assert set(Documents(texts).fit(3, seed=1).words) == {word for subject in SUBJECTS for word in subject}


def test_text_with_no_subject_cannot_be_fitted():
    with pytest.raises(FewWordsError, match="content words"):
        Documents(["ok", "yes", "no"])


def test_links_handles_and_codes_are_not_words():
    assert content_words("@ana Couldn't see https://example.com/refund abc123 Invoices") == ["see", "invoices"]


def test_coherence_finds_the_number_of_subjects_and_plots_it():
    chance = random.Random(1)
    subjects = [[f"{first}{second}zz" for second in "abcdefghij"] for first in "abcdef"]
    choice = choose_topics([" ".join(chance.choices(subjects[n % 6], k=25)) for n in range(120)], 1, [2, 3, 12])
    assert choice.coherence[2] < choice.coherence[12] == max(choice.coherence.values())
    assert len(choice.best) == 12
    assert len(ElementTree.fromstring(choice.plot()).findall("{*}circle")) == 3
