"""JSON and JSON Lines: our own messages, and other programs' records."""

import io
import json
from contextlib import suppress
from pathlib import Path, PurePath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from illocute import Message, Rejected
from illocute.errors import InvalidMessageError
from illocute.messages import MAX_RECORD_BYTES
from illocute_stream.sources.chatwoot import messages_from_webhook
from illocute_stream.sources.documents import read_json
from illocute_stream.sources.jsonl import read_jsonl
from illocute_stream.sources.slack import messages_from_event
from illocute_stream.sources.source import Source
from tests.sources.reading import read, said, save

INPUTS = Path(__file__).parents[1] / "inputs"
SOURCE = Source("file", PurePath("/file"))
HELLO = {"conversation_id": "c", "speaker": "ana", "text": "hi"}
LINE = json.dumps(HELLO).encode() + b"\n"
TELEGRAM = {"type": "private_supergroup", "id": 7, "messages": [{"id": 1, "type": "message", "date": "2026-03-04"}]}
TELEGRAM["messages"][0] |= {"from_id": "ana", "text": "hi"}
DISCORD = {
    "guild": {"id": "1"},
    "channel": {"id": "2"},
    "messages": [{"id": "3", "type": "Reply", "content": "hi", "author": {"id": "4", "name": "ana"}}],
}
CHATWOOT = json.loads((INPUTS / "chatwoot.jsonl").read_text().splitlines()[0])
JUNK = st.sampled_from([None, True, 0, -1.5, 10**30, "", "hunter2", [], ["hunter2"], {}, {"id": {"hunter2": []}}])


def slack(**event):
    event = {"type": "message", "channel": "C1", "user": "U1", "ts": "1772528500.000100", **event}
    return {"type": "event_callback", "event": event}


@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"indent": 0, "sort_keys": True}])
@pytest.mark.parametrize("name", ["chat.json", "chat"])
@pytest.mark.parametrize(
    "document",
    [
        HELLO,
        HELLO | {"data": [1]},
        [HELLO],
        {"data": [HELLO], "count": 1},
        {"messages": [HELLO]},
        [{"Thread ID": 1, "Author": "ana", "Body": "hi", "Date": "14/03/2026"}],
        [{"speaker": "ana", "text": "hi"}],
        [{"type": "message", "date": "2026-03-04", "role": "agent", "from": "ana", "body": "hi"}],
        {"messages": [{"speaker": "ana", "text": "hi"}], "conversation_id": "c"},
        [{"role": "developer", "content": "x"}, {"role": "user", "name": "ana", "content": [{"text": "hi"}]}],
        TELEGRAM,
        {"contacts": {"list": [{"first_name": "Bo"}]}, "chats": {"about": "", "list": [TELEGRAM]}},
        DISCORD,
    ],
)
def test_each_shape_is_recognised_in_any_layout(document, name, style, tmp_path):
    assert said(read(save(tmp_path / name, "\ufeff" + json.dumps(document, **style)))) == [("ana", "hi")]


@pytest.mark.parametrize(
    "first", [b"hunter2", b"{", b'{"text": "cut', b'{"text":', b"[]", b"Error: x", b"\xff\0", b"{}"]
)
@pytest.mark.parametrize("name", ["log", "log.jsonl", "log.json"])
def test_a_bad_first_line_costs_only_itself(first, name, tmp_path):
    rejected, *messages = read(save(tmp_path / name, first + b"\n" + 2 * LINE))
    assert (rejected.line, said(messages)) == (1, [("ana", "hi")] * 2)


def test_an_oversized_line_is_one_rejection():
    rejected, arrival = read_jsonl(io.BytesIO(b"x" * (2 * MAX_RECORD_BYTES + 5) + b"\n" + LINE), SOURCE)
    assert ("larger than" in rejected.reason, rejected.line, arrival.place.line) == (True, 1, 2)


def test_a_line_without_its_conversation_is_rejected_and_keys_can_be_mapped(tmp_path):
    lines = save(tmp_path / "log.jsonl", '{"case": 1, "text": "no", "words": "hi"}\r{"case": 1, "words": "ho"}')
    assert "conversation_id" in read(lines)[0].reason
    assert read(lines, columns={"conversation_id": "case", "text": "words"}) == [Message("1", "hi"), Message("1", "ho")]


@pytest.mark.parametrize(
    "document", [[HELLO], {"messages": [HELLO]}, TELEGRAM, {"chats": {"list": [TELEGRAM]}}, DISCORD]
)
def test_a_large_document_gives_its_first_message_before_it_is_read(document):
    start, _, end = json.dumps(document).partition("}]")
    file = io.BytesIO((start + "}" + ", {}" * 200_000 + "]" + end).encode())
    arrivals = read_json(io.BufferedReader(file), SOURCE)
    assert (next(arrivals).message.text, file.tell() < 200_000) == ("hi", True)


def test_a_document_that_breaks_off_says_where(tmp_path):
    content = json.dumps([HELLO, 5, HELLO, {"text": "hunter2"}])[:-4]
    _, odd, _, broken = read(save(tmp_path / "chat.json", content))
    assert (odd.offset, broken.offset, "hunter2" in broken.reason) == (2, 4, False)


def test_chats_that_are_only_counted_stay_apart(tmp_path):
    turns = {"messages": [{"role": "user", "content": "hi"}]}
    lines = "\n".join(map(json.dumps, [turns, turns, turns | {"id": 1}]))
    messages = read(save(tmp_path / "a/train.jsonl", lines), save(tmp_path / "b/train.jsonl", lines))
    assert len({message.conversation_id for message in messages}) == 6


def test_forwarded_words_are_not_the_forwarders(tmp_path):
    telegram = TELEGRAM | {"messages": [TELEGRAM["messages"][0] | {"forwarded_from": "Eve"}]}
    discord = DISCORD | {"messages": [DISCORD["messages"][0] | {"content": "", "forwardedMessage": {"content": "hi"}}]}
    shared = slack(user="ana", attachments=[{"is_share": True, "author_id": "U9", "text": "hi"}])
    messages = read(*(save(tmp_path / f"{n}.json", one) for n, one in enumerate([telegram, discord, shared])))
    assert [(one.speaker, one.forwarded_by) for one in messages] == [("Eve", "ana"), (None, "ana"), ("U9", "ana")]


@pytest.mark.parametrize(
    ("event", "text"),
    [
        ({"text": "<!here> <@U2> <#C2|it> &lt;b&gt; &amp;lt;"}, "@here @U2 #it <b> &lt;"),
        ({"text": "<http://a.example|a.example> <http://b.example|bank>"}, "a.example bank (http://b.example)"),
        ({"text": "<tel:4111111111|411 111 1111> <mailto:a@example.com|a@example.com>"}, "411 111 1111 a@example.com"),
        ({"text": "see", "attachments": [{"text": "a preview"}]}, "see"),
        ({"bot_id": "B1", "blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "pay"}}]}, "pay"),
        ({"text": "hi", "blocks": [{"type": "rich_text", "elements": [{"elements": [{"text": "h"}]}]}]}, "hi"),
    ],
)
def test_slack_text_is_what_the_reader_sees(event, text):
    assert [message.text for message in messages_from_event(slack(**event))] == [text]


def test_an_edit_of_a_slack_threads_first_message_stays_with_it():
    [original] = messages_from_event(slack(text="a"))
    now = {"user": "U1", "text": "b", "ts": original.id, "thread_ts": original.id}
    [edit] = messages_from_event(slack(subtype="message_changed", ts="1772528600.000100", message=now))
    assert (edit.conversation_id, edit.id, edit.text) == (original.conversation_id, original.id, "b")


def test_chatwoot_edits_notices_endings_and_accounts():
    [first] = messages_from_webhook(CHATWOOT)
    assert messages_from_webhook(CHATWOOT | {"event": "message_updated", "created_at": "2026-03-03 10:01:00 UTC"}) == [
        first
    ]
    for change in (
        {"message_type": "activity"},
        {"content_attributes": {"deleted": True}},
        {"event": "contact_created"},
    ):
        assert messages_from_webhook(CHATWOOT | change) == []
    assert messages_from_webhook(CHATWOOT | {"account": {"id": 2}})[0].conversation_id != first.conversation_id
    resolved = {"event": "conversation_status_changed", "status": "resolved", "id": 77, "messages": [{"account_id": 1}]}
    assert messages_from_webhook(resolved) == [Message(first.conversation_id, "", final=True)]


@pytest.mark.parametrize("event_is_first", [True, False])
def test_a_chatwoot_webhook_saved_as_a_document_is_not_taken_for_a_chat(event_is_first, tmp_path):
    last = {"id": 1, "content": "hi", "account_id": 1, "conversation_id": 77}
    event, rest = {"event": "conversation_status_changed"}, {"messages": [last, last], "status": "resolved"}
    webhook = {"id": 77} | (event | rest if event_is_first else {"inbox_id": 3} | rest | event)
    assert read(save(tmp_path / "webhook.json", webhook)) == [Message("77@chatwoot/1", "", final=True)]


def test_telegram_messages_without_their_chat_are_named_after_the_file(tmp_path):
    [message] = read(save(tmp_path / "part.json", TELEGRAM["messages"]))
    assert message.conversation_id.startswith("part#")


@pytest.mark.parametrize("parse", [messages_from_event, messages_from_webhook])
@pytest.mark.parametrize("payload", [{}, [], {"type": "event_callback", "event": "message_created"}])
def test_a_malformed_webhook_raises(parse, payload):
    with pytest.raises(InvalidMessageError):
        parse(payload)


@st.composite
def spoiled(draw, value):
    """The value with one part of it replaced."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 5)) == 5:
        return draw(JUNK)
    copy, key = value.copy(), draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[key] = draw(spoiled(value[key]))
    return copy


@pytest.mark.parametrize(
    "record", [HELLO, TELEGRAM, DISCORD, CHATWOOT, slack(text="hi"), {"messages": [{"role": "user"}]}]
)
@given(data=st.data())
def test_a_spoiled_record_neither_crashes_nor_is_quoted(record, data):
    record = data.draw(spoiled(record))
    for reader in (read_json, read_jsonl):
        results = reader(io.BufferedReader(io.BytesIO(json.dumps(record).encode())), SOURCE)
        assert "hunter2" not in repr([one for one in results if isinstance(one, Rejected)])
    for parse in (messages_from_event, messages_from_webhook):
        with suppress(InvalidMessageError):
            parse(record)
