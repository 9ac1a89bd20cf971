import json
from collections import Counter
from dataclasses import replace

import pytest
from deploy.stack import ROOT
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry, Histogram, generate_latest

from illocute import Tagger
from illocute.engine.inputs import arrive
from illocute.events import Alert, Place, Rejected, Revision, Tag
from illocute.messages import MAX_RECORD_BYTES
from illocute.topics.lda import TopicModel
from illocute_stream.metrics import Metrics
from illocute_stream.metrics.histogram import BatchHistogram
from illocute_stream.metrics.rejections import reason_label
from tests.monitoring.test_rules import promtool
from tests.monitoring.traffic import eventful_traffic


def samples(registry):
    return {
        (sample.name, *sorted(sample.labels.items())): sample.value
        for family in registry.collect()
        for sample in family.samples
        if not sample.name.endswith("_created")
    }


def by_label(metrics, name):
    """The series that are not zero, by their labels' values."""
    found = samples(metrics.registry).items()
    return {" ".join(value for _, value in key[1:]): count for key, count in found if key[0] == name and count}


@pytest.fixture
def metrics(model):
    metrics = Metrics()
    metrics.describe(model)
    return metrics


@pytest.fixture(scope="module")
def events(model):
    return list(Tagger(model).tag_many([*eventful_traffic(), b"{"]))


def test_counts_equal_the_events_however_they_are_batched(metrics, events):
    for start in range(0, len(events), 37):
        metrics.count_events(iter(events[start : start + 37]))
    tags, revisions, alerts = ([event for event in events if type(event) is kind] for kind in (Tag, Revision, Alert))
    expected = {
        "events_total": {"tag": len(tags), "revision": len(revisions), "alert": len(alerts), "rejected": 1},
        "utterances_total": Counter(tag.act for tag in tags),
        "confidence_ratio_count": Counter(tag.act for tag in tags),
        "topic_utterances_total": Counter(str(tag.topic.id) for tag in tags if tag.topic),
        "revised_labels_total": Counter(change.from_ for revision in revisions for change in revision.changes),
        "alerts_total": Counter(f"{alert.intent} {alert.severity}" for alert in alerts),
        "rejections_total": {"not_json": 1},
    }
    assert all(expected.values())
    assert {name: by_label(metrics, f"illocute_{name}") for name in expected} == expected
    confidence = sum(by_label(metrics, "illocute_confidence_ratio_sum").values())
    assert confidence == pytest.approx(sum(tag.confidence for tag in tags))


def test_traffic_starts_no_series(metrics, events):
    before = samples(metrics.registry).keys()
    metrics.count_events([*events, Rejected.at(Place(), "for a reason not yet thought of")])
    metrics.count_batch([0.1])
    assert samples(metrics.registry).keys() == before


def test_new_topics_replace_the_old_and_keep_the_counts(metrics, model, events):
    metrics.count_events(events)
    counts = by_label(metrics, "illocute_utterances_total"), by_label(metrics, "illocute_confidence_ratio_count")
    topics = TopicModel(["zebra", "apple"], model.topics.word_weights[:, :2], model.topics.alpha, version=9)
    metrics.describe(replace(model, topics=topics))
    assert by_label(metrics, "illocute_topic_info") == {f"{topic} apple zebra": 1 for topic in range(3)}
    assert by_label(metrics, "illocute_topics_version") == {"": 9}
    assert by_label(metrics, "illocute_model_info") == {model.id: 1}
    assert (
        by_label(metrics, "illocute_utterances_total"),
        by_label(metrics, "illocute_confidence_ratio_count"),
    ) == counts


def test_a_sender_whose_clock_is_ahead_cannot_make_a_counter_fall(metrics):
    metrics.count_batch([-5.0, 0.25])
    assert by_label(metrics, "illocute_latency_seconds_sum") == {"": 0.25}
    assert by_label(metrics, "illocute_batch_messages_sum") == {"": 2}


def test_names_follow_the_conventions_and_are_documented(metrics):
    promtool("check", "metrics", stdin=generate_latest(metrics.registry).decode())
    page = (ROOT / "docs/monitoring.md").read_text()
    names = [family.name for family in metrics.registry.collect() if family.name.startswith("illocute_")]
    assert [name for name in names if f"`{name}" not in page] == []


@given(st.lists(st.lists(st.integers(0, 12).map(lambda quarters: quarters / 4)), min_size=1))
def test_a_batch_histogram_equals_the_clients_own(batches):
    ours, theirs = CollectorRegistry(), CollectorRegistry()
    ours.register(batched := BatchHistogram("size", "A size.", [0.5, 1, 2], ["kind"]))
    single = Histogram("size", "A size.", ["kind"], buckets=[0.5, 1, 2], registry=theirs).labels("a")
    for batch in batches:
        batched.observe_many(batch, "a")
        for value in batch:
            single.observe(value)
    assert samples(ours) == samples(theirs)


def record(**fields):
    return json.dumps({"conversation_id": "c", "text": "hi", **fields}).encode()


RECORDS = {
    "empty": [None, b""],
    "too_large": [b" " * (MAX_RECORD_BYTES + 1), record(speaker="x" * 1001), record(meta={"note": "x" * 5000})],
    "not_json": [b"hello", b'{"text": ', b"\xff"],
    "missing_field": [b"{}", record(conversation_id="")],
    "invalid_field": [b"[]", record(text=1), record(timestamp="soon"), record()[:-1] + b', "timestamp": 1e999}'],
}


@pytest.mark.parametrize("label", RECORDS)
def test_real_reasons_get_their_label(label):
    reasons = [arrive(bad, Place()).reason for bad in RECORDS[label]]
    assert {reason: reason_label(reason) for reason in reasons} == dict.fromkeys(reasons, label)


def test_a_message_that_breaks_the_engine_gets_its_label(model, monkeypatch):
    infer = model.topics.infer
    monkeypatch.setattr(model.topics, "infer", lambda texts: 1 / 0 if "boom" in texts else infer(texts))
    [rejected] = Tagger(model).tag_many([record(text="boom")])
    assert reason_label(rejected.reason) == "tagging_failed"
