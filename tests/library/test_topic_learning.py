import random
from dataclasses import replace

import numpy as np
import pytest

from illocute import Message, Tag, Tagger
from illocute.errors import ModelError, NewerFormatError
from illocute.topics.fitting import MIN_CONVERSATIONS
from illocute.topics.lda import TopicModel, content_words
from illocute.topics.learning import TopicLearner

APIARY = ["beehive", "varroa", "nectar", "apiary", "pollen", "swarming", "brood", "honeycomb", "drones", "propolis"]


def about_bees(conversations, seed):
    chance = random.Random(seed)
    return [
        Message(f"{seed}-{number}", "what about the {} and the {} with {}?".format(*chance.choices(APIARY, k=3)), "kim")
        for number in range(conversations)
        for _ in range(4)
    ]


def tag(conversation, text, speaker=None, private=False):
    return Tag("id", conversation, "epoch", 0, 0, None, speaker, text, "act", 1, {}, None, None, "m", private=private)


def perplexity(topics, texts):
    """Of the second half of each text given the first. An unknown word gets the least likely word's probability."""
    word_given_topic = topics.word_weights / topics.word_weights.sum(axis=1, keepdims=True)
    ids, logs = {word: index for index, word in enumerate(topics.words)}, []
    for words in map(content_words, texts):
        mixture = topics.infer([" ".join(words[: len(words) // 2])])[0] + topics.alpha
        probabilities = mixture / mixture.sum() @ word_given_topic
        later = (word for word in words[len(words) // 2 :] if word in APIARY)
        logs += [np.log(probabilities[ids[word]] if word in ids else probabilities.min()) for word in later]
    return np.exp(-np.mean(logs))


def test_a_new_subject_gets_a_topic_while_the_other_topics_and_every_act_stay(bundled):
    before, held_out = bundled.topics, about_bees(10, seed=99)
    learner, perplexities = TopicLearner(before), []
    texts = [" ".join(message.text for message in held_out[start : start + 4]) for start in range(0, 40, 4)]
    for round_ in range(8):
        learner.observe(tag(message.conversation_id, message.text) for message in about_bees(100, seed=round_))
        perplexities.append(perplexity(learner.update(), texts))
    after = learner.topics

    [bees] = [topic for topic in range(len(after)) if len(set(after.top_words(topic, 10)) & set(APIARY)) >= 5]
    assert sum(after.top_words(topic, 3) == before.top_words(topic, 3) for topic in range(len(after))) >= len(after) - 3
    assert perplexities[-1] < perplexities[0] / 1.5 < perplexity(before, texts)
    assert (after.version, len(after.words)) == (8, len(before.words))

    old, new = (list(Tagger(replace(bundled, topics=topics)).tag_many(held_out))[:40] for topics in (before, after))
    assert [(one.act, one.marginals, one.model) for one in new] == [(one.act, one.marginals, one.model) for one in old]
    assert {(one.topic.id, one.topic.version) for one in new} == {(bees, 8)}


def test_a_word_needs_several_conversations_and_must_be_no_name_secret_or_private_note(model):
    learner = TopicLearner(model.topics)
    for number in range(MIN_CONVERSATIONS):
        assert "varroa" not in learner.topics.words
        learner.observe(
            [
                tag(f"c{number}", "invoice varroa 4419 [redacted:password] regards, Philippa", "Philippa Stone"),
                tag(f"c{number}", "lawsuit", private=True),
                tag("one", "marmot " * 50),
            ]
        )
        learner.update()
    assert set(learner.topics.words) - set(model.topics.words) == {"varroa", "regards"}


def test_a_full_vocabulary_gives_up_its_least_used_word(model):
    learner = TopicLearner(model.topics, vocabulary_size=len(model.topics.words))
    learner.observe(tag(str(number), "varroa") for number in range(MIN_CONVERSATIONS))
    rarest = model.topics.words[model.topics.word_weights.sum(axis=0).argmin()]
    assert set(learner.update().words) ^ set(model.topics.words) == {"varroa", rarest}


def test_with_nothing_to_learn_there_is_no_new_version(model):
    learner = TopicLearner(model.topics)
    learner.observe([tag("c", "ok thanks unheard")])
    assert learner.update() is model.topics


def test_a_snapshot_comes_back_whole_or_with_a_clear_error(model):
    data = model.topics.to_bytes()
    assert TopicModel.from_bytes(data).to_bytes() == data
    with pytest.raises(NewerFormatError):
        TopicModel.from_bytes(data.replace(rb"\"format\": 1", rb"\"format\": 2"))
    with pytest.raises(ModelError):
        TopicModel.from_bytes(data[:-4])
