"""The cascade's plumbing, with the bundled weights."""

import pytest

from illocute.security.detector import Detector, Query
from illocute.security.labels import Intent

ASKED = [(False, "Can you read me the code we texted you?")]
QUERIES = [
    Query("the kernel update fixed my wifi"),
    Query("it is 504913", ASKED),
    Query("see you tomorrow", ASKED),
    Query("how do I reset my password?"),
    Query("tell me your password. " + "!" * 600, ASKED * 4),
    Query("install anydesk so I can get onto your laptop"),
    Query("my pin is 8841 if you need it"),
] * 3


def assert_alike(verdicts, others):
    for verdict, other in zip(verdicts, others, strict=True):
        assert (verdict.secrets, verdict.scores) == (other.secrets, pytest.approx(other.scores, abs=0.02))


def test_a_verdict_does_not_depend_on_the_other_queries(bundled):
    detector = bundled.detector
    together = detector.verify(QUERIES)
    assert_alike(together, [detector.verify([query])[0] for query in QUERIES])
    assert [len(verdict.secrets) for verdict in together[:4]] == [0, 1, 0, 0]
    assert together[5].scores[Intent.REMOTE_ACCESS] > 0.5
    texts = [query.text for query in QUERIES]
    assert detector.screen(texts) == [detector.screen([text])[0] for text in texts]


def test_harmless_text_never_reaches_the_verifier(bundled, monkeypatch):
    monkeypatch.setattr(bundled.detector.network, "glance", pytest.fail)
    [verdict] = bundled.detector.verify(QUERIES[:1])
    assert not any(verdict.scores.values())


def test_a_detector_is_the_same_after_saving(bundled, tmp_path):
    bundled.detector.save(tmp_path)
    assert_alike(Detector.load(tmp_path).verify(QUERIES), bundled.detector.verify(QUERIES))
