"""The parts of redaction that need no learned model."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from illocute.engine.fingerprints import Fingerprinter
from illocute.messages import MAX_TEXT_BYTES
from illocute.security.patterns import find_secrets
from illocute.security.reading import SEGMENT_CHARS, Reading
from illocute.security.repeats import KnownSecrets
from illocute.security.spans import Redaction, Span

PHRASE = "orbit maple sudden canvas ripple hazard velvet tunnel anchor pigeon fabric lemon"
NUMBERED = "\n".join(f"{number}. {word}" for number, word in enumerate(PHRASE.split(), 1))
KEY = "-----BEGIN RSA PRIVATE KEY-----\nbm90IGEga2V5IQ\nYXQgYWxs\n-----END RSA PRIVATE KEY-----"


def by_form(text):
    reading = Reading(text)
    return Redaction(text, map(reading.in_text, find_secrets(reading.folded))).text


@pytest.mark.parametrize(
    ("before", "secret", "after", "kind"),
    [
        ("use ", "4111 1111 1111 1111", " 12/29", "card"),
        ("", "5555-5555-5555-4444", ".", "card"),
        ("room 12\n", "3782 822463 10005", "\n09 29", "card"),
        ("charge the order to card ", "4111111111111111", "", "card"),
        ("room 12 ", "4111 1111 1111 1111", " 123", "card"),
        ("x ", "4111\u200b1111\u200b1111\u200b1111", " y", "card"),
        ("x ", "".join(chr(0xFF10 + int(digit)) for digit in "4111111111111111"), "", "card"),
        ("pay for my order with ", "4111111111111111", "", "card"),
        ("card for the booking: ", "4111111111111111", "", "card"),
        ("a typo in my Amex ", "3782 822463 10006", "", "card"),
        ("SSN: ", "536904399", "", "national_id"),
        ("redis://:", "s3cretpw", "@host", "password"),
        ("Server=db;dbPassword=", "hunter22", ";Database=app", "password"),
        ("*Password:*\t", "48213377", "", "password"),
        ('password: "', "blue horse 42", '"', "password"),
        ("- ", PHRASE.replace(" ", "\n- "), "", "recovery_phrase"),
        ("mine is ", "536-90-4399", "", "national_id"),
        ("key ", "AKIA" + "Q7EXAMPLE2EXAMPL", " ok", "api_key"),
        ("", "ghp_" + "a1B2" * 6, "", "api_key"),
        ("Authorization: Bearer ", "abc123def456ghi789", "", "api_key"),
        ("export API_KEY=", "9f8e7d6c5b4a", "", "api_key"),
        ("postgres://app:", "s3cr@t", "@db.example.com/x", "password"),
        ('{"db_password": "', "Tr0ub4dor&3", '"}', "password"),
        ("my p\u0430ssw\u200bord is ", "hunter22", ".", "password"),
        ("PIN: ", "4419", "", "code"),
        ("here\n", KEY, "\nthanks", "private_key"),
        ("", KEY[:50], "", "private_key"),
        ("it's: ", PHRASE, "", "recovery_phrase"),
        ("1. ", NUMBERED[3:], "", "recovery_phrase"),
    ],
)
def test_a_secret_that_shows_by_its_form_is_redacted(before, secret, after, kind):
    assert by_form(before + secret + after) == f"{before}[redacted:{kind}]{after}"


@pytest.mark.parametrize(
    "text",
    [
        "at 1772600767004 and 20260304050607",
        "order number 4111111111111111",
        "4111 1111 1111 1112",
        "0.4111111111111111",
        "700 707 714 721 728 735 742 749 756 763 770 777 784 791",
        "call 555-867-5309 about ticket 536-90-4399",
        "password: required",
        "PASSWORD=$DB_PASSWORD_2 and ftp://user:password@example.com",
        "the password is wrong",
        "ask-me-anything-about-2026 is a task-with-a-long-name-1",
        "-----BEGIN PUBLIC KEY-----",
        "it starts with -----BEGIN RSA PRIVATE KEY----- and so on",
        r"api_key = config.get_v2() and password = sha256(raw) in pwd: C:\Users\bob2",
        "the password is base64-encoded",
        "npm_config_http2_proxy_url or pypi-mirror-01-us-east-prod",
    ],
)
def test_a_look_alike_is_left_alone(text):
    assert by_form(text) == text


@pytest.mark.timeout(30)
@pytest.mark.parametrize(
    "unit",
    ["1", "1 ", "4111 ", "1\n", "a", "sk-", "eyJ-", "://a:", "password=", "orbit ", "-----BEGIN ", "\u200b", " "],
)
def test_no_pattern_stalls_on_the_largest_text(unit):
    reading = Reading(unit * (MAX_TEXT_BYTES // len(unit.encode())))
    assert all(0 <= span.start < span.end <= len(reading.folded) for span in find_secrets(reading.folded))


@settings(max_examples=200)
@given(st.lists(st.sampled_from(["word", "x" * 90, " ", ". ", "\n", "\n\n", "\u200b", "é", "ﬁ"]), max_size=200))
def test_segments_are_short_and_cover_the_text(pieces):
    reading = Reading("".join(pieces))
    assert all(len(segment) <= SEGMENT_CHARS for segment in reading.segments)
    assert "".join("".join(reading.segments).split()) == "".join(reading.folded.split())
    for number, segment in enumerate(reading.segments):
        assert Reading(reading.text[slice(*reading.bounds(number))]).folded == segment


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 19), st.integers(1, 6)), max_size=4), st.integers(0, 24), st.integers(1, 9))
def test_a_redaction_hides_exactly_its_spans_and_can_locate_any_stretch(places, start, size):
    text, end = "ABCDEFGHIJKLMNOPQRSTUVWXYZ" + "0123456789", start + size
    redaction = Redaction(text, [Span(at, at + length, "k") for at, length in places])
    hidden = {text[index] for at, length in places for index in range(at, at + length)}
    for whole, shown in ((text, redaction.text), (text[start:end], redaction.text[redaction.locate(start, end)])):
        assert shown.replace("[redacted:k]", "") == "".join(char for char in whole if char not in hidden)


@pytest.mark.parametrize(
    ("secret", "text", "wanted"),
    [
        ("504913", "was it 504 913? or five zero four nine one three", "was it [redacted:k]? or [redacted:k]"),
        ("five oh four nine", "5049, not 15049 or 50491", "[redacted:k], not 15049 or 50491"),
        ("100", "100% of $1.00 at 1:00, so 100.", "100% of $1.00 at 1:00, so [redacted:k]."),
        ("Marmot-Kettle-58", "tried marmot kettle 58 but not marmot", "tried [redacted:k] but not marmot"),
    ],
)
def test_a_known_secret_is_found_however_it_is_spaced_or_spelled(secret, text, wanted):
    first = KnownSecrets((), Fingerprinter(b"key").of)
    assert (first.add(secret, "k"), first.add(secret.upper(), "k")) == (True, False)
    assert Redaction(text, KnownSecrets(first.stored(), Fingerprinter(b"key").of).find(text)).text == wanted
    assert not list(KnownSecrets(first.stored(), Fingerprinter(b"another key").of).find(text))
