import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from illocute import Message, to_json
from illocute.errors import InvalidMessageError
from illocute.messages import MAX_RECORD_BYTES, MAX_TEXT_BYTES, parse_message


def record(**fields):
    return json.dumps({"conversation_id": "c", "text": "hunter2", **fields}).encode()


@pytest.mark.parametrize(
    "timestamp",
    [
        "2026-03-04T05:06:07Z",
        "2026-03-04 07:06:07+02:00",
        "2026-03-04T05:06:07",
        1772600767,
        1772600767000,
        "1772600767",
    ],
)
def test_every_spelling_of_a_time_is_the_same_moment(timestamp):
    assert parse_message(record(timestamp=timestamp)).timestamp == datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)


def test_numbers_become_names_and_nulls_and_unknown_fields_are_ignored():
    message = parse_message(record(conversation_id=12345678901234567890123, id=7, speaker=None, final=None, x=[1]))
    assert message == Message("12345678901234567890123", "hunter2", id="7")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (None, "empty"),
        (b'{"text": "hunter2"', "truncated"),
        (b"hunter2", "malformed"),
        (b'["hunter2"]', "Expected `object`"),
        (b'{"text": "hunter2"}', "conversation_id"),
        (b'{"conversation_id": "c", "text": "hunter2\xff"}', "not UTF-8"),
        (record(text=None), r"\$.text"),
        (record(conversation_id=True), r"\$.conversation_id"),
        (record(conversation_id=""), "`conversation_id` is empty"),
        (record(speaker="hunter2" * 200), "`speaker` is longer"),
        (record(timestamp="hunter2"), "`timestamp`"),
        (record(timestamp=1e300), "`timestamp`"),
        (record(text="é" * (MAX_TEXT_BYTES // 2 + 1)), "larger than"),
        (record(other="x" * MAX_RECORD_BYTES), "larger than"),
        (record(meta={"hunter2": "x" * 5000}), "`meta` is larger"),
        (record(meta={"a": json.loads("[" * 20 + "]" * 20)}), "`meta` is nested"),
        (b'{"x": ' + b"[" * 200_000, "nested too deeply"),
        ({"conversation_id": "c", "text": "hunter2\ud83d"}, "surrogate"),
        ({"conversation_id": "c", "text": "hunter2", "meta": {"a": object()}}, "`meta`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_refused_with_its_cause_and_without_its_content(bad, cause):
    with pytest.raises(InvalidMessageError, match=cause) as raised:
        parse_message(bad)
    assert "hunter2" not in str(raised.value)


def test_the_largest_text_fits_in_a_record_however_it_is_escaped():
    assert len(parse_message(record(text="\x01" * MAX_TEXT_BYTES)).text) == MAX_TEXT_BYTES


values = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3)


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(Message.__struct_fields__), values, max_size=2))
def test_any_record_is_refused_or_survives_being_sent_on(fields):
    try:
        message = parse_message(record(**fields))
    except InvalidMessageError:
        return
    assert parse_message(to_json(message)) == message
