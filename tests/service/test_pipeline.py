"""A test for each row of the failure table in docs/delivery.md, on every store."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.json import decode

from illocute import Message, Tagger
from illocute.engine.inputs import Arrival, Options, arrive
from illocute.engine.state import MARK
from illocute.engine.store import LEASE_SECONDS, Write
from illocute.errors import NewerFormatError
from illocute.events import Event, Place
from illocute_stream.broker.topics import Topics
from illocute_stream.metrics import Metrics
from illocute_stream.worker import pipeline as pipeline_module
from illocute_stream.worker.pipeline import Pipeline
from tests.chaos.verify import faults
from tests.library.test_engine import chatter, fail_on
from tests.service.conftest import store_on
from tests.support.models import random_model
from tests.support.strategies import assert_same_events, cut, messages

OPTIONS = Options(redecode_every=64)


class CrashError(Exception):
    pass


class Rig:
    """Workers that share a store, a broker and a clock."""

    def __init__(self, model, store):
        self.model, self.store, self.published, self.now, self.metrics = model, store, [], 0.0, Metrics()

    def worker(self, model=None):
        return Pipeline(
            model or self.model, OPTIONS, self.store, Topics("t"), self.publish, self.metrics, lambda: self.now
        )

    def publish(self, events):
        self.published += [event.value for event in events]

    def events(self):
        return [decode(line, type=Event) for line in dict.fromkeys(self.published)]

    def count(self, name, **labels):
        return self.metrics.registry.get_sample_value(f"illocute_{name}_total", labels)


@pytest.fixture
def rig(model, make_store):
    return Rig(model, make_store())


def records(messages, first=0, partition=0, time=1000):
    return [arrive(message, Place("t", partition, offset, run=time)) for offset, message in enumerate(messages, first)]


def interrupt_once(monkeypatch, owner, name, interruption):
    """The next call of `owner.name` becomes `interruption(the real function, its arguments)`."""
    real = getattr(owner, name)

    def replacement(*arguments):
        monkeypatch.setattr(owner, name, real)
        return interruption(real, *arguments)

    monkeypatch.setattr(owner, name, replacement)


def crash_before(real, *arguments):
    raise CrashError


def crash_after(real, *arguments):
    real(*arguments)
    raise CrashError


def crash_half_way(real, items):
    real(dict(list(items.items())[:1]) if isinstance(items, dict) else items[: len(items) // 2])
    raise CrashError


BATCH = records([*chatter(6), b"{bad", Message("other", "invoice\nok")])
LATER = records([*chatter(3, seed=1), Message("c", "no", final=True), Message("other", "", final=True)], first=8)


def assert_as_if_undisturbed(rig):
    undisturbed = Rig(rig.model, Tagger(rig.model)._store)
    undisturbed.worker().process(BATCH + LATER)
    assert list(faults(rig.published, undisturbed.published)) == []
    assert not any(saved.outbox for saved in rig.store.read(["c", "other"]).values())


@pytest.mark.parametrize(
    ("stage", "failure", "repeats"),
    [
        ("read", crash_before, False),
        ("step", crash_after, False),
        ("write", crash_before, False),
        ("write", crash_half_way, False),
        ("write", crash_after, False),
        ("publish", crash_before, False),
        ("publish", crash_half_way, True),
        ("release", crash_before, True),
        ("release", crash_after, True),  # the rejection, which has no state to be remembered in
    ],
)
@pytest.mark.parametrize("rebatched", [False, True])
def test_a_crash_at_any_step_loses_nothing(rig, monkeypatch, stage, failure, repeats, rebatched):
    owner = {"step": pipeline_module, "publish": rig}.get(stage, rig.store)
    interrupt_once(monkeypatch, owner, stage, failure)
    with pytest.raises(CrashError):
        rig.worker().process(BATCH)
    for batch in [BATCH[:2], BATCH[2:] + LATER] if rebatched else [BATCH, LATER]:
        rig.worker().process(batch)
    assert_as_if_undisturbed(rig)
    assert (len(set(rig.published)) < len(rig.published)) == repeats


def test_records_delivered_again_after_a_lost_commit_change_nothing(rig):
    rig.worker().process(BATCH + LATER)
    before = rig.store.read(["c", "other"])
    rig.worker().process(BATCH + LATER)
    assert rig.store.read(["c", "other"]) == before
    assert rig.count("redeliveries") == 12
    assert_as_if_undisturbed(rig)


@pytest.mark.parametrize("stage", ["read", "write", "publish", "release"])
def test_a_worker_that_wakes_after_its_partition_moved_corrupts_nothing(rig, monkeypatch, stage):
    def pause(real, *arguments):
        rig.worker().process(BATCH + LATER)
        return real(*arguments)

    interrupt_once(monkeypatch, rig if stage == "publish" else rig.store, stage, pause)
    rig.worker().process(BATCH)
    assert_as_if_undisturbed(rig)


def test_a_conversation_on_two_partitions_takes_each_message_once(rig, monkeypatch):
    def other_worker_first(real, writes):
        rig.worker().process(records([Message("c", "refund")], partition=1))
        return real(writes)

    interrupt_once(monkeypatch, rig.store, "write", other_worker_first)
    rig.worker().process(records([Message("c", "invoice")], partition=0))
    assert [(tag.seq, tag.index, tag.text) for tag in rig.events()] == [(0, 0, "refund"), (1, 1, "invoice")]
    assert (rig.count("conflicts"), rig.count("events", type="tag")) == (1, 2)


def test_a_topic_that_was_created_again_is_not_taken_for_a_redelivery(rig):
    rig.worker().process(records(chatter(3), time=1000))
    rig.worker().process(records(chatter(2), time=2000))
    assert [tag.index for tag in rig.events()] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("stage", "failure"), [("read", crash_before), ("write", crash_after), ("release", crash_before)]
)
def test_an_idle_re_decode_survives_a_crash_and_fires_once(rig, monkeypatch, stage, failure):
    rig.worker().process(records(chatter(20)))
    rig.now = OPTIONS.idle_seconds
    interrupt_once(monkeypatch, rig.store, stage, failure)
    with pytest.raises(CrashError):
        rig.worker().sweep()
    rig.now += LEASE_SECONDS
    assert rig.worker().sweep() == 1
    rig.now += 1000
    assert rig.worker().sweep() == 0
    [revision] = rig.events()[20:]
    assert revision.changes


def test_a_record_that_makes_the_step_raise_is_rejected_once_even_across_a_crash(rig, monkeypatch):
    fail_on("poison", monkeypatch)
    batch = records([Message("c", "ok"), Message("c", "poison"), Message("c", "no")])
    interrupt_once(monkeypatch, rig, "publish", crash_before)
    with pytest.raises(CrashError):
        rig.worker().process(batch)
    rig.worker().process(batch)
    assert [json.loads(line)["type"] for line in rig.published] == ["tag", "rejected", "tag"]


def test_a_model_upgrade_keeps_indices_and_unpublished_events(rig, monkeypatch):
    interrupt_once(monkeypatch, rig, "publish", crash_before)
    with pytest.raises(CrashError):
        rig.worker().process(records(chatter(2)))
    upgraded = random_model(seed=1)
    rig.worker(upgraded).process(records(chatter(3)))
    assert [(tag.index, tag.model) for tag in rig.events()] == [(0, rig.model.id), (1, rig.model.id), (2, upgraded.id)]
    assert rig.count("state_resets", cause="model_changed") == 1


def overwrite_state(rig, state):
    rig.worker().process(records(chatter(1)))
    saved = rig.store.read("c")["c"]
    rig.store.write({"c": Write(saved.version, saved._replace(state=state), None)})


def test_damaged_state_starts_a_new_epoch_and_says_so(rig, caplog):
    overwrite_state(rig, b"junk")
    rig.worker().process(records(chatter(2)))
    first, second = rig.events()
    assert (second.index, second.epoch != first.epoch) == (0, True)
    assert rig.count("state_resets", cause="damaged") == 1
    assert "damaged state" in caplog.text


def test_state_from_a_later_release_stops_the_worker_and_is_kept(rig):
    overwrite_state(rig, MARK + b"\x63future")
    with pytest.raises(NewerFormatError):
        rig.worker().process(records(chatter(2)))
    assert rig.store.read("c")["c"].state == MARK + b"\x63future"


@given(st.lists(messages, max_size=30), st.data())
def test_a_round_trip_through_redis_changes_nothing(model, redis_server, messages, data):
    rig = Rig(model, store_on(redis_server))
    for batch in cut(records(messages), data):
        rig.worker().process(batch)
    in_one_step = Tagger(model, OPTIONS).apply([Arrival(message, Place()) for message in messages])
    assert_same_events(rig.events(), in_one_step)
