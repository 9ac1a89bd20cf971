import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec import to_builtins
from msgspec.structs import replace

from illocute import Message, Rejected, Revision, Tag, Tagger, to_json
from illocute.engine import scoring
from illocute.engine.inputs import Arrival, End, Idle, Options, batched
from illocute.engine.state import FORMAT, MARK, dump_state, load_state
from illocute.engine.step import Oddity, step
from illocute.errors import DamagedStateError, NewerFormatError
from illocute.events import Place
from illocute.messages import MAX_TEXT_BYTES
from illocute.training.corpus import Row
from illocute.training.examples import Batch, Window
from tests.chaos.verify import labels_after_revisions
from tests.support.models import WORDS, random_model
from tests.support.strategies import assert_same_events, cut, messages

OPTIONS = Options()


def chatter(count, seed=0):
    chance = random.Random(seed)
    return [Message("c", " ".join(chance.choices(WORDS[:-2], k=3)), chance.choice("xy")) for _ in range(count)]


def arrivals(messages):
    return [Arrival(message, Place(offset=offset)) for offset, message in enumerate(messages)]


def tags(events):
    return [event for event in events if isinstance(event, Tag)]


def training_pass(model, messages):
    batch = Batch([Window.of([Row("c", message.text, None, message.speaker) for message in messages], model)])
    return batch.score(model), batch.packing


def whole_viterbi(crf, scores):
    best, pointers = crf.start + scores[0], []
    for row in scores[1:]:
        best, previous = (best[:, None] + crf.transitions).max(0)
        best = best + row
        pointers.append(previous)
    path = [int(best.argmax())]
    for previous in reversed(pointers):
        path.append(int(previous[path[-1]]))
    return path[::-1]


def test_streaming_equals_the_training_time_forward_pass(model):
    conversation, tagger = chatter(30), Tagger(model)
    streamed = tags(event for message in conversation for event in tagger.tag(message.text, speaker=message.speaker))
    scores, packing = training_pass(model, conversation)
    wanted = model.network.act_crf.filter(scores.live, packing).log_marginals.exp()
    found = torch.tensor([[tag.marginals.get(act, 0) for act in model.acts] for tag in streamed])
    torch.testing.assert_close(found, wanted, atol=1.1e-3, rtol=0)


@pytest.mark.parametrize("every", [1, 3, 8, 64])
def test_tags_plus_revisions_equal_viterbi_over_the_whole_conversation(model, every):
    conversation, now = chatter(150, seed=every), [0.0]
    tagger, events = Tagger(model, Options(redecode_every=every), lambda: now[0]), []
    for number, message in enumerate(conversation):
        events += tagger.tag(message.text, speaker=message.speaker)
        now[0] += 60 * (number % 7 == 0)
        events += tagger.idle()
    events += tagger.end()
    scores, packing = training_pass(model, conversation)
    wanted = [model.acts[label] for label in whole_viterbi(model.network.act_crf, scores.with_hindsight(packing))]
    assert labels_after_revisions(to_builtins(events)) == wanted
    assert [tag.act for tag in tags(events)] != wanted
    assert [event.seq for event in events] == list(range(len(events)))
    assert all(event.changes for event in events[:-1] if isinstance(event, Revision))
    assert (events[-1].final, events[-1].settled) == (True, 150)


@given(st.lists(messages, max_size=40), st.data())
def test_batching_and_interleaving_change_nothing(model, messages, data):
    alone, together = Tagger(model, Options(redecode_every=3)), Tagger(model, Options(redecode_every=3))
    one_by_one = sorted(arrivals(messages), key=lambda arrival: arrival.conversation_id)
    wanted = [event for arrival in one_by_one for event in alone.apply([arrival])] + alone.end()
    found = [event for batch in cut(arrivals(messages), data) for event in together.apply(batch)] + together.end()
    assert_same_events(found, wanted)
    assert {event.event_id for event in found} == {event.event_id for event in wanted}


def test_a_message_longer_than_one_pass_of_the_network_is_tagged_the_same(model, monkeypatch):
    text = "\n".join(message.text for message in chatter(40))
    wanted = Tagger(model).tag(text)
    monkeypatch.setattr(scoring, "SLICE", 7)
    assert_same_events(Tagger(model).tag(text), wanted)


def test_the_step_leaves_the_states_it_is_given_alone(model):
    states = step(model, {}, arrivals(chatter(5)), 0, OPTIONS).states
    before = dump_state(states["c"])
    first, second = (step(model, states, [*arrivals(chatter(9)), End("c")], 0, OPTIONS) for _ in range(2))
    assert dump_state(states["c"]) == before
    assert to_json(first.events) == to_json(second.events)


def test_state_does_not_grow_from_the_1_000th_utterance_to_the_100_000th(model, monkeypatch):
    # A thousand real scores go round and round, as the network adds nothing to the state's size but time.
    recorded, contexts = [], {}

    def replay(model, wanted, utterances):
        if not recorded:
            recorded.extend(scoring.score(model, wanted, utterances))
            contexts.update(wanted)
        wanted.update(contexts)
        return recorded

    monkeypatch.setattr("illocute.engine.step.score", replay)
    states, sizes, texts = {}, [], [message.text for message in chatter(1000)]
    for thousand in range(100):
        batch = [Message("c", "\n".join(texts[n : n + 2]), "x", f"{thousand}.{n}") for n in range(0, 1000, 2)]
        states = step(model, states, arrivals(batch), 0, OPTIONS).states
        sizes.append(len(dump_state(replace(states["c"], events=0, utterances=0))))  # counters take 1 to 9 bytes
    assert states["c"].utterances == 100_000
    assert max(sizes) <= sizes[0]


def test_the_bundled_models_part_of_a_state_is_under_8_kb(bundled):
    state = step(bundled, {}, arrivals(chatter(63)), 0, Options(redecode_every=64)).states["c"]
    assert len(dump_state(state)) < 8192


def test_state_names_no_speaker_and_no_message(model):
    stored = dump_state(
        step(model, {}, arrivals([Message("c", "invoice", "anastasia", "m-17")]), 0, OPTIONS).states["c"]
    )
    assert not any(word in stored for word in (b"anastasia", b"m-17"))


def test_state_of_a_later_format_or_no_format_is_not_read():
    with pytest.raises(NewerFormatError):
        load_state(MARK + bytes([FORMAT + 1]))
    with pytest.raises(DamagedStateError):
        load_state(b"garbage")


def test_an_idle_re_decode_waits_its_time_and_fires_once(model):
    now = [0.0]
    tagger = Tagger(model, Options(redecode_every=64), lambda: now[0])
    tagger.apply(arrivals(chatter(20)))
    now[0] = 29.9
    assert tagger.idle() == []
    now[0] = 30
    [revision] = tagger.idle()
    assert (bool(revision.changes), revision.settled, revision.final) == (True, 0, False)
    now[0] = 1000
    assert tagger.idle() == []


def test_final_settles_the_labels_and_a_later_message_continues_the_index(model):
    tagger = Tagger(model)
    *_, revision = tagger.tag("invoice\nok", final=True)
    assert (revision.final, revision.settled, tagger.end()) == (True, 2, [])
    [tag] = tagger.tag("no")
    [last] = tagger.end()
    assert (tag.index, tag.epoch, last.settled) == (2, revision.epoch, 3)


def test_a_quiet_conversation_is_forgotten_and_starts_a_new_epoch(model):
    now = [0.0]
    tagger = Tagger(model, clock=lambda: now[0])
    [first] = tagger.tag("ok")
    now[0] = OPTIONS.expiry_seconds
    [second] = tagger.tag("ok")
    assert second.index == 0
    assert second.epoch != first.epoch
    assert second.event_id != first.event_id


def test_a_duplicate_changes_nothing_and_an_edit_is_tagged_anew(model):
    tagger = Tagger(model)
    [original] = tagger.tag("invoice", id="m1")
    assert tagger.tag("invoice", id="m1") == []
    [edit] = tagger.tag("refund", id="m1")
    [repeated_text] = tagger.tag("invoice", id="m2")
    assert [(tag.index, tag.edited) for tag in (original, edit, repeated_text)] == [(0, False), (1, True), (2, False)]


def test_the_topic_starts_at_the_first_content_word_and_follows_the_conversation(model):
    tagger = Tagger(model)
    leaders = model.topics.infer(model.topics.words).argmax(1)
    first, other = model.topics.words[0], model.topics.words[np.flatnonzero(leaders != leaders[0])[0]]
    topics = [tag.topic for tag in tags(tagger.tag("\n".join(["ok", f"{first} " * 4, "ok", *[other] * 12])))]
    assert topics[0] is None
    assert topics[1] == topics[2]
    assert topics[3].id == topics[1].id == leaders[0] != topics[-1].id


def test_a_new_model_resets_only_its_own_part_of_a_state(model):
    states = step(model, {}, arrivals([Message("c", "invoice\nok", id="m1")]), 0, OPTIONS).states
    later = arrivals([Message("c", "invoice\nok", id="m1"), Message("c", "no", final=True)])
    outcome = step(random_model(seed=1, acts="vwxyz"), states, later, 0, OPTIONS)
    [], [tag, revision] = outcome.events
    assert (tag.index, tag.seq, tag.epoch, revision.settled) == (2, 2, states["c"].epoch, 3)
    assert outcome.oddities == [("c", Oddity.DUPLICATE), ("c", Oddity.MODEL_CHANGE)]


@pytest.mark.parametrize("split", [True, False])
@pytest.mark.parametrize(
    "text", ["", " \n", "🙂🙂", "请问在吗", "مرحبا", "\x00\u200b", "?" * 5000, "\x01" * MAX_TEXT_BYTES], ids=len
)
def test_odd_text_is_tagged_in_events_that_fit_a_default_broker(bundled, text, split):
    events = Tagger(bundled, Options(split=split)).tag(text, "c" * 1000, speaker="s" * 1000)
    found = tags(events)
    assert not any(isinstance(event, Rejected) for event in events)
    assert all(len(to_json(event)) < 900_000 for event in events)
    if split:
        assert "".join(tag.text for tag in found) == text.strip()
    else:
        assert [tag.truncated for tag in found] == [found[0].text != text]


def test_a_sweep_by_another_model_leaves_the_owners_context_alone(model):
    states = step(model, {}, arrivals(chatter(5)), 0, OPTIONS).states
    outcome = step(random_model(seed=1), states, [Idle("c")], 60, OPTIONS)
    assert (outcome.states["c"].model, outcome.states["c"].idle_at, outcome.oddities) == (states["c"].model, None, [])


def test_a_model_state_that_makes_the_step_raise_is_reset(model):
    state = step(model, {}, arrivals(chatter(5)), 0, OPTIONS).states["c"]
    broken = {"c": replace(state, model=replace(state.model, context=b"short"))}
    outcome = step(model, broken, arrivals(chatter(1)), 0, OPTIONS)
    assert (outcome.events[0][0].index, outcome.oddities) == (5, [("c", Oddity.MODEL_CHANGE)])


def test_a_batch_is_cut_short_by_what_its_tags_would_repeat():
    lines = "a\n" * 10_000
    assert list(map(len, batched(arrivals([Message("c", lines)] * 4)))) == [4]
    assert list(map(len, batched(arrivals([Message("c", lines, meta={"k": "v" * 4000})] * 4)))) == [1] * 4


def fail_on(word, monkeypatch):
    real = scoring._score_slice

    def score(model, contexts, utterances):
        if any(word in utterance.text for utterance in utterances):
            raise ValueError(utterances)
        return real(model, contexts, utterances)

    monkeypatch.setattr(scoring, "_score_slice", score)


def test_a_message_that_makes_the_step_raise_is_rejected_alone(model, monkeypatch):
    good = chatter(10)
    wanted = list(Tagger(model).tag_many(good))
    fail_on("poison", monkeypatch)
    events = list(Tagger(model).tag_many([*good[:3], Message("c", "poison"), *good[3:]]))
    rejected = events.pop(3)
    assert (rejected.offset, rejected.reason) == (3, "tagging failed with ValueError")
    assert_same_events(events, wanted)


def test_an_engine_that_fails_on_everything_raises_instead_of_rejecting_the_stream(model, monkeypatch):
    fail_on("", monkeypatch)
    with pytest.raises(ValueError, match="Utterance"):
        Tagger(model).tag("ok")


def test_tag_many_takes_any_form_keeps_order_and_ends_only_its_own_conversations(model):
    tagger = Tagger(model)
    tagger.tag("ok", "live")
    given = [Message("a", "ok"), {"text": "no id"}, b'{"conversation_id": 2, "text": "no", "meta": {"k": [1]}}']
    events = list(tagger.tag_many(given))
    assert [(type(event), event.conversation_id) for event in events] == [
        (Tag, "a"),
        (Rejected, None),
        (Tag, "2"),
        (Revision, "2"),
        (Revision, "a"),
    ]
    assert events[2].meta == {"k": [1]}
    assert list(tagger.tag_many([])) == []
    assert [event.conversation_id for event in tagger.end()] == ["live"]
