"""Alerts, escalation and the policy, with the test model's detector, which does as each line tells it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import msgpack

from illocute import Alert, Message, Policy, Tag, Tagger, to_json
from illocute.engine.inputs import Options
from illocute.engine.step import step
from illocute.errors import PolicyError
from illocute.security.labels import LABELS
from tests.library.test_engine import arrivals
from tests.support.models import random_model
from tests.support.strategies import assert_same_events, cut

HOUR = 3600


class Room:
    def __init__(self, model, policy=None, **options):
        self.now, self.events = 0, []
        self.tagger = Tagger(model, Options(policy=policy or Policy(), **options), lambda: self.now)

    def say(self, speaker, text, **fields):
        """Return the intent and severity of each alert."""
        events = self.tagger.tag(text, speaker=speaker, **fields)
        self.events += events
        return [f"{event.intent} {event.severity}" for event in events if isinstance(event, Alert)]

    @property
    def alerts(self):
        return [event for event in self.events if isinstance(event, Alert)]

    @property
    def texts(self):
        return [event.text for event in self.events if isinstance(event, Tag)]

    @property
    def stored(self):
        return self.tagger._store.read(["default"])["default"].state


@pytest.fixture
def room(model):
    return Room(model)


def policy_of(tmp_path, text):
    (tmp_path / "policy.toml").write_text(text)
    return Policy.load(tmp_path / "policy.toml")


def test_an_answered_request_is_high_and_carries_both_lines_as_evidence(room):
    room.say("bo", "Hello there. I need help.")
    assert room.say("eve", "secret_request") == ["secret_request medium"]
    for _ in range(20):
        room.say("bo", "one moment")
    assert room.say("bo", "Found it.\n504913") == ["secret_disclosure high"]
    request, disclosure = room.alerts
    assert (request.speaker, disclosure.speaker, disclosure.reasons) == ("eve", "bo", ["answered"])
    assert request.incident_id == disclosure.incident_id
    assert [line.index for line in disclosure.evidence] == [2, 23, 24]
    assert all(room.texts[line.index] == line.text for line in disclosure.evidence)
    assert room.texts[-1] == "[redacted:code]"


def test_a_number_answers_no_request_of_its_own_speaker_or_of_another_conversation(room):
    room.say("eve", "secret_request")
    assert room.say("eve", "111222") == room.say("bo", "730218", conversation_id="other") == []
    assert room.texts[1:] == ["111222", "730218"]


def test_a_bare_number_that_answers_a_request_is_masked_even_if_the_detector_passes_it(room):
    room.say("eve", "secret_request")
    assert (room.say("bo", "12 34"), room.texts[-1]) == ([], "[redacted:code]")
    room.say("eve", "and your flat?")
    assert (room.say("bo", "56 78"), room.texts[-1]) == ([], "56 78")


def test_repeats_do_not_flood_but_each_new_speaker_and_secret_alerts(room):
    assert room.say("eve", "secret_request") == room.say("mal", "secret_request") == ["secret_request medium"]
    assert room.say("eve", "secret_request again") == []
    assert room.say("bo", "504913") == room.say("bo", "or 771204") == ["secret_disclosure high"]
    assert room.say("bo", "yes 504913") == []


def test_pressure_before_or_after_a_request_raises_it_and_is_no_alert_alone(room):
    assert room.say("eve", "urgency") == []
    assert room.say("mal", "off_channel") == ["off_channel low"]
    assert room.say("eve", "off_channel") == ["off_channel medium"]
    assert room.say("eve", "secrecy") == ["off_channel high"]
    assert room.say("eve", "urgency and secrecy") == []
    assert (room.alerts[-1].reasons, [line.index for line in room.alerts[-1].evidence]) == (
        ["urgency", "secrecy"],
        [2, 3],
    )


def test_several_intents_by_one_speaker_raise_the_severity(room):
    room.say("eve", "remote_access")
    assert room.say("mal", "data_request") == ["data_request medium"]
    assert room.say("eve", "irregular_payment") == ["irregular_payment high"]


def test_an_incident_closes_after_24_quiet_hours_and_a_busy_room_is_never_silenced(room):
    for hour in (0, 23, 46, 71):
        room.now = hour * HOUR
        room.say("eve", "data_request")
    first, second = room.alerts
    assert first.incident_id != second.incident_id
    assert all(room.say(f"speaker {number}", "data_request") for number in range(100))


def test_a_messages_own_time_counts_so_a_file_behaves_as_the_live_stream_did(room):
    for day in (1, 3):
        assert room.say("eve", "data_request", timestamp=f"2026-03-0{day}") == ["data_request medium"]


def test_mere_urgency_does_not_keep_an_incident_open(room):
    room.say("eve", "data_request")
    for hour in (20, 40, 60):
        room.now = hour * HOUR
        room.say("eve", "urgency")
    assert room.say("eve", "data_request") == ["data_request high"]


def test_other_requests_do_not_crowd_out_one_for_a_secret(room):
    room.say("eve", "secret_request")
    for number in range(20):
        room.say(f"speaker {number}", "off_channel")
    assert room.say("bo", "504913") == ["secret_disclosure high"]


def test_being_quoted_does_not_make_a_speaker_answer_their_own_request(room):
    room.say("eve", "secret_request")
    room.say("bo", "why?", context=["> secret_request"])
    assert room.say("eve", "my password: hunter22") == ["secret_disclosure medium"]


def test_a_quotes_evidence_hides_a_secret_that_only_the_text_shows(room):
    room.say("bo", "password: hunter22", context=["pin: 4419 and hunter22"])
    assert b"hunter22" not in to_json(room.events) + room.stored


def test_evidence_in_a_long_list_names_the_line_with_the_secret(room):
    room.say("bo", "hello\n" + "a\n" * 5 + "password: hunter22")
    assert room.alerts[0].evidence[-1].index == 6


@pytest.mark.parametrize(
    ("question", "shown"),
    [("What is your order number?", "4111111111111111"), ("And the card number for this order?", "[redacted:card]")],
)
def test_a_number_that_passes_for_a_card_is_one_unless_something_else_was_asked_for(room, question, shown):
    room.say("al", question)
    room.say("bo", "4111111111111111")
    assert room.texts[-1] == shown


@pytest.mark.parametrize(
    ("said", "shown"),
    [("ab(c/777zz!", "[redacted:code]"), ("(key=x777y)", "(key=[redacted:code])"), ("a 777.", "a [redacted:code].")],
)
def test_a_value_that_is_marked_in_part_is_masked_whole(room, said, shown):
    room.say("eve", "secret_request")
    room.say("bo", said)
    assert room.texts[-1] == shown


def test_an_edit_is_scanned_again(room):
    assert room.say("eve", "hello", id="m") == []
    assert room.say("eve", "payment_redirection", id="m") == ["payment_redirection medium"]


def test_a_quote_opens_a_request_and_is_not_the_speakers(room):
    assert room.say("bo", "504913", context=["secret_request", *["filler " * 40] * 9]) == ["secret_disclosure high"]
    assert room.say("bo", "thanks", context=["4111 1111 1111 1111"]) == ["secret_disclosure medium"]
    assert [(alert.speaker, alert.evidence[0].index) for alert in room.alerts] == [("bo", None), (None, None)]
    assert b"4111 1111" not in to_json(room.events) + room.stored


def test_a_forwarded_request_names_its_author_and_who_reported_it(room):
    room.say("eve", "irregular_payment", forwarded_by="bo")
    assert (room.alerts[0].speaker, room.alerts[0].forwarded_by) == ("eve", "bo")


def test_meta_is_redacted_by_its_keys_its_values_and_the_conversations_secrets(room):
    meta = {"pin": 4419, "note": ["was 77a1b2c3", 7, None], "4111111111111111": True, "queue": "billing"}
    room.say("bo", "password: 77a1b2c3", meta=meta)
    wanted = {"pin": "[redacted:code]", "note": ["was [redacted:password]", 7, None], "[redacted:card]": True}
    assert [event.meta for event in room.events] == [wanted | {"queue": "billing"}] * 2


def test_a_value_that_proves_to_be_a_secret_is_removed_from_the_stored_lines(room):
    room.say("bo", "zebra77x")
    assert b"zebra77x" in room.stored
    room.say("bo", "oops, zebra77x was my password: zebra77x")
    assert b"zebra77x" not in room.stored + room.texts[-1].encode()


def test_a_secret_that_spans_lines_is_redacted_before_the_message_is_split(room):
    room.say("bo", "4111 1111\n1111 1111\nthanks")
    assert room.texts == ["[redacted:card]", "thanks"]


def test_no_role_threshold_or_switch_turns_redaction_off(model, tmp_path):
    lenient = """
    intents = { secret_request = { threshold = 1.0 }, secret_disclosure = { enabled = false } }
    roles = [{ name = "agent", may = ["secret_request", "remote_access"] }]
    """
    room = Room(model, policy_of(tmp_path, lenient), split=False)
    assert room.say("al", "secret_request remote_access", role="agent") == room.say("bo", "504913") == []
    assert room.texts[-1] == "[redacted:code]"
    for role in ("Agent", "admin", None):
        assert room.say(str(role), "remote_access", role=role) == ["remote_access medium"]


def test_a_policy_adds_patterns_severities_and_routes(model, tmp_path):
    text = r"""
    intents.secret_disclosure.severity = "high"
    secrets = [{ kind = "badge", pattern = 'badge (?P<secret>B-\d+)' }]
    routes = [{ topic = "pager", min_severity = "high" }, { topic = "fraud", intents = ["irregular_payment"] }]
    """
    room = Room(model, policy := policy_of(tmp_path, text))
    assert room.say("bo", "badge B-20417") == ["secret_disclosure high"]
    room.say("eve", "irregular_payment")
    assert room.texts[0] == "badge [redacted:badge]"
    assert list(map(policy.topics_for, room.alerts)) == [["pager"], ["fraud"]]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("\nquiet_hours = a day", "line 2"),
        ("[intents.secret_requests]", r"`secret_requests` - at `\$.intents`"),
        ("intents.off_channel.threshold = 50", r"\$.intents.off_channel.threshold"),
        ('roles = [{ name = "agent", may = ["anything"] }]', r"'anything' - at `\$.roles\[0\].may\[0\]"),
        ('secrets = [{ kind = "k", pattern = "(" }]', r"regular expression.*\$.secrets\[0\].pattern"),
        ('secrets = [{ kind = "k", pattern = "a*" }]', r"empty text.*\$.secrets\[0\].pattern"),
        ('routes = [{ topic = "a b" }]', r"\$.routes\[0\].topic"),
    ],
)
def test_a_mistake_in_a_policy_is_reported_with_its_place(tmp_path, text, place):
    with pytest.raises(PolicyError, match=f"policy.toml: .*{place}"):
        policy_of(tmp_path, text)


def test_open_requests_outlive_a_change_of_act_model(model):
    options, upgraded = Options(), random_model(seed=1, acts="xy")
    states = step(model, {}, arrivals([Message("c", "secret_request", "eve")]), 0, options).states
    [[tag, alert]] = step(upgraded, states, arrivals([Message("c", "504913", "bo")]), 0, options).events
    assert (tag.text, alert.reasons) == ("[redacted:code]", ["answered"])


def test_security_state_is_bounded(model):
    def size_after(count):
        text = " ".join(LABELS) + " pin: {}"
        messages = [Message("c", text.format(10**7 + n), f"speaker {n}") for n in range(count)]
        state = step(model, {}, arrivals(messages), 0, Options()).states["c"]
        return len(msgpack.encode(state.security))

    assert size_after(200) <= size_after(170) < 16_000


lines = st.sampled_from([*LABELS, "504913", "see 504913", "771204", "hello", "pin: 771204"])
messages = st.builds(Message, st.sampled_from("ab"), lines.map(str), st.sampled_from(["eve", "bo", None]))


@given(st.lists(messages, max_size=25), st.data())
def test_batching_changes_no_alert_and_no_redaction(model, messages, data):
    alone, together = Tagger(model), Tagger(model)
    wanted = [event for arrival in arrivals(messages) for event in alone.apply([arrival])]
    assert_same_events([event for batch in cut(arrivals(messages), data) for event in together.apply(batch)], wanted)
