import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from illocute import Tagger
from illocute.engine.inputs import Options
from illocute.errors import DataError
from illocute.evaluation.attention import END, START, explain
from illocute.evaluation.labelling import Labelled, label
from illocute.evaluation.report import topics_of_acts
from illocute.evaluation.scores import bootstrap, check_acts, evaluate
from illocute.training.corpus import Row
from illocute.training.examples import Batch, Window
from tests.support.models import TINY, WORDS, random_model


def corpus(*lengths):
    chance = random.Random(1)
    return [
        [
            Row("same", " ".join(chance.choices(WORDS, k=3)), chance.choice("abcd"), chance.choice("xy"))
            for _ in range(n)
        ]
        for n in lengths
    ]


def scripted(model, *rows):
    """From (true act, live label, its confidence, re-decoded label)."""
    [tag] = Tagger(model).tag("ok")
    return [
        Labelled(Row("c", "ok", act), replace(tag, act=live, marginals={live: sure}), redecoded)
        for act, live, sure, redecoded in rows
    ]


def test_labels_are_the_engines_own_and_conversations_with_one_id_stay_apart(model):
    conversations = corpus(30, 1, 12)
    for rows, labelled in zip(conversations, label(model, conversations), strict=True):
        tagger = Tagger(model, Options(split=False))
        events = [event for row in rows for event in tagger.tag(row.text, speaker=row.speaker)] + tagger.end()
        final = {event.index: event.act for event in events if hasattr(event, "act")}
        assert [one.tag.act for one in labelled] == list(final.values())
        final |= {change.index: change.to for event in events for change in getattr(event, "changes", ())}
        assert [one.redecoded for one in labelled] == list(final.values())
        assert [one.row for one in labelled] == rows


def test_a_row_is_one_utterance_whatever_is_in_it(model):
    rows = [Row("c", text, "a") for text in ("One. Two.\nThree", "", " ", "ok", "ok")]
    assert [one.tag.text for one in label(model, [rows])[0]] == [row.text for row in rows]


def test_a_backward_gru_decodes_the_whole_conversation_and_leaves_live_labels_causal():
    model = random_model(config=replace(TINY, lookahead=0, backward=True))
    [rows] = corpus(5)
    [whole], [opening] = label(model, [rows]), label(model, [rows[:3]])
    assert [one.tag.marginals for one in opening] == [pytest.approx(one.tag.marginals, abs=2e-4) for one in whole[:3]]

    batch, crf = Batch([Window.of(rows, model)]), model.network.act_crf
    scores = batch.score(model).with_hindsight(batch.packing)
    paths = torch.cartesian_prod(*[torch.arange(4)] * 5)
    totals = (
        scores[range(5), paths].sum(1) + crf.start[paths[:, 0]] + crf.transitions[paths[:, :-1], paths[:, 1:]].sum(1)
    )
    assert [one.redecoded for one in whole] == [model.acts[act] for act in paths[totals.argmax()]]
    assert "Offline" in evaluate(model, [whole]).labellings


def test_scores_of_a_worked_example(model):
    first = scripted(model, ("a", "a", 0.95, "a"), ("a", "b", 0.95, "a"), (None, "d", 0.5, "d"), ("b", "b", 0.65, "b"))
    second = scripted(model, (["c", "b"], "b", 0.65, "b"), ("new", "a", 0.65, "c"))
    result = evaluate(model, [first, second])
    live = result.live
    assert (result.utterances, result.conversations, result.unknown_acts) == (5, 2, ["new"])
    assert (live.accuracy, result.redecoded.accuracy, result.gain) == pytest.approx((0.6, 0.8, 0.2))
    assert live.confusion == {"a": {"a": 1, "b": 1}, "b": {"b": 2}, "new": {"a": 1}}
    assert (live.acts["b"].precision, live.acts["b"].recall, live.acts["new"].precision) == (2 / 3, 1, None)
    assert live.macro_f1 == pytest.approx((0.5 + 0.8 + 0) / 3)
    assert live.kappa == pytest.approx((0.6 - 0.42) / (1 - 0.42))
    assert live.calibration_error == pytest.approx((2 * 0.45 + 3 * abs(0.65 - 2 / 3)) / 5)
    assert live.interval == pytest.approx((0.5, 2 / 3))


def test_the_interval_resamples_conversations_and_not_utterances():
    low, high = bootstrap([100] * 10 + [0] * 10, [100] * 20)
    assert (low, high) == pytest.approx((0.3, 0.7), abs=0.06)
    assert bootstrap([7], [10]) is None


def test_the_interval_covers_the_truth_about_as_often_as_it_says():
    chance, covered = np.random.default_rng(1), 0
    for _ in range(100):
        sizes = chance.integers(5, 30, 60)
        low, high = bootstrap(chance.binomial(sizes, chance.beta(8, 2, 60)), sizes)
        covered += low <= 0.8 <= high
    assert 88 <= covered <= 99


@pytest.mark.parametrize(("act", "cause"), [(None, "no row has an act"), ("sd", "none of the data's acts")])
def test_data_that_no_label_could_match_is_refused(model, act, cause):
    with pytest.raises(DataError, match=cause):
        check_acts(model, [Row("c", "ok", act)])


def test_an_acts_topics_are_those_of_its_own_words(model):
    rows = [Row("c", "invoice", "a"), Row("c", "kernel", "b"), Row("c", "ok", "c")]
    found = topics_of_acts(label(model, [rows])[0], model.topics)
    assert found.keys() == {"a", "b"}
    for act, word in (("a", "invoice"), ("b", "kernel")):
        assert found[act][0].share == pytest.approx(model.topics.infer([word]).max())


@given(
    st.lists(st.sampled_from([*WORDS, "don't", "\U0001f44d", "https://a.example/b", "é\u200b", "x" * 300]), max_size=90)
)
def test_each_attention_is_shared_out_over_the_words(bundled, words):
    [explained] = explain(bundled, [Row("c", " ".join(words), None)])
    assert (explained.words[0].text, explained.words[-1].text) == (START, END)
    assert sum(word.act for word in explained.words) == pytest.approx(1, abs=0.01)
    assert sum(word.topic for word in explained.words) == pytest.approx(1, abs=0.01)


def test_the_two_attentions_look_at_different_words_and_show_no_secret(bundled):
    first, second = explain(bundled, [Row("c", "how do I get a refund?", None), Row("c", "password: Tr0ub4dor", None)])
    assert max(first.words, key=lambda word: word.topic).text == "refund"
    assert max(first.words, key=lambda word: word.act).text != "refund"
    assert "[redacted:password]" in [word.text for word in second.words]
    assert "Tr0ub4dor" not in repr(second)
