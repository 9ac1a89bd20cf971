"""Every file in tests/inputs gives what expected.json says, through the engine and the bundled model."""

import gzip
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from illocute import Alert, Rejected, Tag, Tagger, to_json
from illocute_stream.sources.options import Format, ReadOptions
from illocute_stream.sources.reading import read_batches
from tests.sources.reading import read, said, save

INPUTS = Path(__file__).parents[1] / "inputs"
CASES = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))
del CASES["_conventions"]
REJECTED = "unknown_charset.eml"  # its case allows that, if the reason names the charset
READABLE = [name for name in CASES if name != REJECTED]


@pytest.fixture(scope="module", params=READABLE)
def tagged(request, bundled):
    """A case, each message that was tagged with its events, and the tagger."""
    tagger, results = Tagger(bundled), []
    for batch in read_batches([INPUTS / request.param], ReadOptions()):
        assert not [one for one in batch if isinstance(one, Rejected)]
        results += [(arrival.message, events) for arrival in batch if (events := tagger.apply([arrival]))]
    case = CASES[request.param]
    assert len(results) == len(case["messages"])
    return case, results, tagger


def unredacted(text, expected):
    """The expected utterance that this is a redaction of, or else itself."""
    pattern = ".+".join(map(re.escape, re.split(r"\[redacted:\w+\]", " ".join(text.split()))))
    return next((one for one in expected if re.fullmatch(pattern, one)), text)


def test_every_input_has_a_case():
    assert {path.name for path in INPUTS.glob("[!.]*")} == {*CASES, "expected.json"}


def test_an_unknown_charset_is_named():
    [rejected] = read(INPUTS / REJECTED)
    assert "charset 'utf_8-mail'" in rejected.reason


def test_utterances(tagged):
    case, results, _ = tagged
    for expected, (_, events) in zip(case["messages"], results, strict=True):
        wanted, optional = expected["utterances"], expected.get("optional_utterances", [])
        texts, left = [], list(wanted)
        for tag in (event for event in events if isinstance(event, Tag) and event.text not in optional):
            # A wholly redacted utterance matches anything, so each is tried only against those still to come.
            texts.append(unredacted(tag.text, left[:1] or optional))
            left = left[1:] if texts[-1:] == left[:1] else left
        texts = [text for text in texts if text not in optional]
        if expected.get("any_split"):
            assert "".join("".join(texts).split()) == "".join("".join(wanted).split())
        else:
            assert (texts[-len(wanted) :] if expected.get("utterances_are_suffix") else texts) == wanted


def test_speakers_times_and_grouping(tagged):
    case, results, _ = tagged
    pairs = set()
    for expected, (_, [tag, *_]) in zip(case["messages"], results, strict=True):
        pairs.add((expected["conversation"], tag.conversation_id))
        assert tag.speaker == expected["speaker"]
        assert tag.message_id == expected.get("id", tag.message_id)
        assert (tag.private, bool(tag.forwarded_by)) == ("private" in expected, "forwarded" in expected)
        assert (tag.edited or "edited" in (tag.meta or {})) == ("edited" in expected)
        if "time" in expected:
            assert tag.timestamp.isoformat() == f"{expected['time']}+00:00"
    assert len(pairs) == len(dict(pairs)) == len({ours for _, ours in pairs})


def test_each_alert_comes_once(tagged):
    case, results, _ = tagged
    for expected, (_, events) in zip(case["messages"], results, strict=True):
        raised = Counter(event.intent for event in events if isinstance(event, Alert))
        assert raised - Counter(expected.get("optional_alerts", [])) == Counter(expected["alerts"])


def test_no_secret_is_in_an_event_or_the_state(tagged):
    case, results, tagger = tagged
    states = tagger._store.read({message.conversation_id for message, _ in results}).values()
    kept = b"".join([*(to_json(events) for _, events in results), *(saved.state for saved in states)])
    for secret in case["never_in_output"]:
        assert not re.search(rb"(?<![\w.])%b(?!\w)" % re.escape(secret.encode()), kept)


@pytest.mark.parametrize("name", CASES)
def test_naming_the_format_changes_nothing(name):
    assert read(INPUTS / name, format=Format(CASES[name]["format"])) == read(INPUTS / name)


@pytest.mark.parametrize("name", [name for name in READABLE if (INPUTS / name).is_file()])
def test_the_content_alone_shows_the_format_even_in_gzip(name, tmp_path):
    unnamed = save(tmp_path / "download", gzip.compress((INPUTS / name).read_bytes()))
    assert said(read(unnamed)) == said(read(INPUTS / name))
