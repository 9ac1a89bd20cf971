"""Slack, Chatwoot and email, sent as their senders do."""

import hmac
import json
import time

import pytest

from illocute_stream.gateway import intake
from illocute_stream.gateway.signatures import SLACK
from tests.gateway.servers import CARD, TOKEN
from tests.support.waiting import wait_for

SECRET = "a signing secret"
TUNNEL = {"Host": "tunnel.example", "X-Forwarded-For": "192.0.2.1"}
POSTED = {"type": "message", "channel": "C1", "user": "U1", "text": "ok", "ts": "1700000000.000100"}
CREATED = {
    "event": "message_created",
    "id": 5,
    "content": "refund",
    "message_type": "incoming",
    "conversation": {"id": 9},
    "sender": {"id": 3},
    "account": {"id": 1},
}


def hexdigest(secret, text):
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()


def from_slack(server, payload, secret=SECRET, age=0, **headers):
    body, timestamp = json.dumps(payload), int(time.time() - age)
    signature = "v0=" + hexdigest(secret, f"v0:{timestamp}:{body}")
    signed = {"X-Slack-Request-Timestamp": str(timestamp), "X-Slack-Signature": signature}
    return server.post(body, "/v1/slack", TUNNEL | signed | headers)


def from_chatwoot(server, payload, secret=SECRET, age=0):
    body, timestamp = json.dumps(payload), int(time.time() - age)
    signature = "sha256=" + hexdigest(secret, f"{timestamp}.{body}")
    signed = {"X-Chatwoot-Timestamp": str(timestamp), "X-Chatwoot-Signature": signature}
    return server.post(body, "/v1/chatwoot", TUNNEL | signed)


def callback(event):
    return {"type": "event_callback", "event_id": "Ev1", "team_id": "T1", "event": event}


def tags(server):
    return [(event["text"], event.get("edited", False)) for event in server.held() if event["type"] == "tag"]


@pytest.fixture
def signed(serve):
    return serve(slack_signing_secret=SECRET, chatwoot_secret=SECRET)


def test_the_example_in_slacks_documentation_verifies():
    body = (
        b"token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V"
        b"&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text="
        b"&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN"
        b"&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c"
    )
    signature = SLACK.sign("8f742231b10e8888abcd99yyyzzz85a5", "1531420618", body)
    assert signature == "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503"


def test_slack_verifies_the_url_with_no_token(serve):
    server = serve(slack_signing_secret=SECRET, token=TOKEN)
    answer = from_slack(server, {"type": "url_verification", "challenge": "abc"})
    assert (answer.status, answer.json) == (200, {"challenge": "abc"})


def test_slacks_retries_change_nothing_and_its_edits_are_tagged(signed):
    edit = {**POSTED, "subtype": "message_changed", "message": {**POSTED, "text": "no"}, "previous_message": POSTED}
    retry = {"X-Slack-Retry-Num": "1", "X-Slack-Retry-Reason": "http_timeout"}
    answers = [
        from_slack(signed, callback(POSTED)),
        from_slack(signed, callback(edit)),
        from_slack(signed, callback(POSTED), **retry),
        from_slack(signed, callback({"type": "reaction_added"})),
        from_slack(signed, {"type": "app_rate_limited"}),
    ]
    assert [(answer.status, list(answer.json)) for answer in answers] == [(200, ["accepted"])] * 5
    assert tags(signed) == [("ok", False), ("no", True)]


def test_slack_is_answered_in_time_by_a_busy_server_and_its_retry_is_tagged_once(signed, monkeypatch):
    assert intake.SLACK_SECONDS < 3
    with monkeypatch.context() as patch, signed.engine_held_up():
        patch.setattr(intake, "SLACK_SECONDS", 0.1)
        late = from_slack(signed, callback(POSTED))
    assert (late.status, late.headers["X-Slack-No-Retry"]) == (503, None)
    wait_for(lambda: from_slack(signed, callback(POSTED), **{"X-Slack-Retry-Num": "1"}).status == 200, "a retry")
    assert tags(signed) == [("ok", False)]


@pytest.mark.parametrize("payload", [callback({"type": "message"}), {"event": POSTED}])
def test_slack_is_told_not_to_retry_what_can_never_be_read(signed, payload):
    answer = from_slack(signed, payload)
    assert (answer.status, answer.headers["X-Slack-No-Retry"]) == (400, "1")


def test_slack_is_refused_until_there_is_a_secret(shared_server):
    answer = from_slack(shared_server, callback(POSTED), secret="")
    assert (answer.status, "ILLOCUTE_SLACK_SIGNING_SECRET" in answer.json["error"]) == (403, True)


@pytest.mark.parametrize(
    ("send", "path", "payload"), [(from_slack, "/v1/slack", callback(POSTED)), (from_chatwoot, "/v1/chatwoot", CREATED)]
)
def test_a_wrong_stale_or_missing_signature_is_refused(signed, send, path, payload):
    faults = [{"secret": "another"}, {"age": 400}, {"age": -400}]
    answers = [*(send(signed, payload, **fault) for fault in faults), signed.post(payload, path)]
    assert ([answer.status for answer in answers], tags(signed)) == ([401] * 4, [])


def test_chatwoot_is_tagged_once_and_ends_with_its_resolution(signed):
    resolved = {"event": "conversation_status_changed", "status": "resolved", "id": 9, "account": {"id": 1}}
    for payload in (CREATED, {**CREATED, "event": "message_updated"}, resolved):
        assert from_chatwoot(signed, payload).status == 200
    assert [(event["type"], event.get("final")) for event in signed.held()] == [("tag", None), ("revision", True)]
    assert from_chatwoot(signed, [1]).status == 400


def test_mail_is_threaded_and_only_the_new_words_are_tagged(server):
    def send(headers, text):
        mail = f"From: ana@example.com\r\nTo: bo@example.com\r\n{headers}\r\n\r\n{text}\r\n"
        return server.post(mail, "/v1/email", {"Content-Type": "message/rfc822"})

    first = send("Message-ID: <1@example.com>", "Which card should we use?")
    reply = send("Message-ID: <2@example.com>\r\nIn-Reply-To: <1@example.com>", f"Use {CARD}\r\n\r\n> Which card?")
    [question], [response] = first.of_type("tag"), reply.of_type("tag")
    assert (response["conversation_id"], response["index"]) == (question["conversation_id"], 1)
    assert (response["text"], len(reply.of_type("alert"))) == ("Use [redacted:card]", 1)
    assert server.post(b"", "/v1/email").status == 400
    assert server.post({"from": "ana"}, "/v1/email", {"Content-Type": "application/json"}).status == 415
