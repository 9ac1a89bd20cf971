"""Posting messages to the embedded engine."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from illocute.events import Event, Revision
from illocute.tagger import Tagger
from illocute_stream.gateway import bodies
from tests.gateway.servers import CARD, message
from tests.support.deployment import as_lines
from tests.support.strategies import assert_same_events
from tests.support.waiting import wait_for

JSON_LINES = {"Content-Type": "application/x-ndjson"}
PAIR = [message("ok"), message("no")]


@pytest.mark.parametrize(
    ("body", "headers", "texts"),
    [
        (PAIR[0], {}, ["ok"]),
        (PAIR, {}, ["ok", "no"]),
        ([], {}, []),
        (b"\xef\xbb\xbf\n" + json.dumps(PAIR, indent=2).encode(), {}, ["ok", "no"]),
        (as_lines(PAIR).replace(b"\n", b"\r\n\r\n"), JSON_LINES, ["ok", "no"]),
        (gzip.compress(as_lines(PAIR), mtime=0), JSON_LINES | {"Content-Encoding": "gzip"}, ["ok", "no"]),
    ],
    ids=["one", "many", "none", "saved", "lines", "gzip"],
)
def test_messages_are_answered_with_their_events(shared_server, body, headers, texts):
    answer = shared_server.post(body, headers=headers)
    assert ([tag["text"] for tag in answer.of_type("tag")], answer.json["accepted"]) == (texts, len(texts))


def test_a_request_longer_than_a_batch_gives_what_the_library_does(server, model):
    messages = [message(f"you invoice {'?!'[n % 2]}", f"c{n % 7}", speaker=f"s{n % 3}") for n in range(300)]
    tagger = Tagger(model)
    wanted = tagger.apply([tagger._arrive(one) for one in messages])
    assert_same_events(msgspec.convert(server.post(messages).json["events"], list[Event]), wanted)


def test_one_bad_message_refuses_the_request_without_quoting_it(server):
    answer = server.post([message(), {"text": "hush"}, message("hush", timestamp="hush")])
    assert (answer.status, [one["index"] for one in answer.json["rejected"]]) == (400, [1, 2])
    assert b"hush" not in answer.body
    assert server.held() == []


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "empty"),
        (b"[{", 400, "truncated"),
        (b"[" * 100_000, 400, "nested too deeply"),
        (b'{"conversation_id": 1, "text": "\xff"}', 400, "UTF-8"),
        (as_lines(PAIR), 400, "application/x-ndjson"),
        ([message()] * 1001, 413, "at most 1,000"),
    ],
    ids=["empty", "cut", "deep", "latin", "unnamed lines", "too many"],
)
def test_a_refusal_names_its_cause(shared_server, body, status, cause):
    answer = shared_server.post(body)
    assert (answer.status, cause in answer.json["error"]) == (status, True), answer.body


def test_wrong_paths_and_methods_are_refused_in_json(shared_server):
    assert shared_server.get("/v1/nothing").json == {"error": "there is no such path"}
    answer = shared_server.get("/v1/messages")
    assert (answer.status, answer.headers["Allow"], answer.json) == (405, "POST", {"error": "use POST"})


def test_a_body_is_bounded_however_it_is_sent(serve):
    server, body = serve(max_body_bytes=2000), json.dumps(message("ok " * 1000)).encode()
    declared, chunked = server.post(body), server.post(iter([body[:1500], body[1500:]]))
    compressed = server.post(gzip.compress(body), headers={"Content-Encoding": "gzip"})
    assert [answer.status for answer in (declared, chunked, compressed)] == [413] * 3
    assert "2,000 bytes" in declared.json["error"]


def test_a_body_that_never_comes_is_given_up(shared_server, monkeypatch):
    monkeypatch.setattr(bodies, "UPLOAD_SECONDS", 0.05)
    assert shared_server.post(b"{", headers={"Content-Length": "100"}).status == 408


def test_waiting_requests_are_bounded_and_their_room_comes_back(serve, monkeypatch):
    monkeypatch.setattr(bodies, "_LEAST_BUDGET", 20_000)
    server = serve(max_body_bytes=1024)
    with ThreadPoolExecutor() as pool, server.engine_held_up():
        first = pool.submit(server.post, message())
        wait_for(lambda: server.backend._batcher._running, "the first request")
        refused = server.post(message())
    assert (refused.status, refused.headers["Retry-After"], first.result().status) == (503, "1", 200)
    assert server.post(message()).status == 200


def test_concurrent_requests_share_a_step_and_a_busy_engine_blocks_nothing_else(server):
    with ThreadPoolExecutor(9) as pool, server.engine_held_up():
        answers = [pool.submit(server.post, message(conversation="0"))]
        wait_for(lambda: server.backend._batcher._running, "the first request")
        assert server.get("/healthz").status == server.get("/readyz").status == 200
        answers += [pool.submit(server.post, message(conversation=str(number))) for number in range(1, 9)]
        wait_for(lambda: len(server.backend._batcher._waiting) == 8, "the others")
    for number, answer in enumerate(answers):
        assert [tag["conversation_id"] for tag in answer.result().of_type("tag")] == [str(number)]
    assert b'illocute_stage_seconds_count{stage="step"} 2.0' in server.get("/metrics").body


def test_a_step_that_fails_costs_only_its_own_requests(server, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(server.tagger, "apply_each", lambda _: 1 / 0)
        assert server.post(message()).status == 500
    assert server.post(message()).status == 200


def test_a_quiet_conversation_is_decoded_again(serve, model):
    texts = ["you invoice ?", "no", "it ok !", "refund you", "ok", "server no ?", "ok it"]
    clock = [0.0]
    library = Tagger(model, clock=lambda: clock[0])
    for text in texts:
        library.tag(text)
    clock[0] = 60
    [wanted] = library.idle()
    server = serve(idle_seconds=0.05)
    with server.stream() as stream:
        server.post([message(text) for text in texts])
        found = msgspec.convert(stream.next("revision"), Revision)
    assert (found.changes, found.final) == (wanted.changes, False)


def test_the_stalest_conversation_is_settled_and_forgotten_to_make_room(serve):
    server = serve(max_conversations=2)
    answers = [server.post(message(conversation=name)) for name in "abacb"]
    first, again = (answers[position].of_type("tag")[0] for position in (1, 4))
    assert not any(answer.of_type("revision") for answer in answers)
    assert (again["index"], again["epoch"] != first["epoch"]) == (0, True)
    ended = [(event["conversation_id"], event["settled"]) for event in server.held() if event.get("final")]
    assert (ended, len(list(server.tagger._store))) == ([("b", 1), ("a", 2)], 2)


def test_metrics_count_events_duplicates_and_requests(server):
    for _ in range(2):
        server.post(message(f"my card is {CARD}", id="1"))
    server.get("/somebody@example.com")
    metrics = server.get("/metrics").body.decode().splitlines()
    assert {
        'illocute_events_total{type="alert"} 1.0',
        "illocute_duplicates_total 1.0",
        "illocute_latency_seconds_count 2.0",
        'illocute_http_requests_total{route="/v1/messages",status="200"} 2.0',
        'illocute_http_requests_total{route="other",status="404"} 1.0',
    } <= set(metrics)
