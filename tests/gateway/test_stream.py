"""The server-sent event stream."""

from illocute.events import Rejected
from illocute_stream.gateway import feed
from tests.gateway.servers import CARD, message
from tests.support.waiting import wait_for


def test_a_subscriber_is_given_what_is_posted_after_it_came(server):
    server.post(message("before"))
    with server.stream() as stream:
        assert stream.response.headers["Content-Type"] == "text/event-stream"
        events = server.post(message(f"one\n\ndata: two {CARD}", final=True)).json["events"]
        assert [event for _, event in zip(events, stream, strict=False)] == events


def test_a_subscriber_resumes_after_the_last_event_that_it_saw(server):
    server.post([message("one"), message("two")])
    with server.stream("replay=true") as stream:
        assert stream.next("tag")["text"] == "one"
    with server.stream(headers={"Last-Event-ID": stream.last_id}) as stream:
        assert stream.next("tag")["text"] == "two"
    with server.stream(headers={"Last-Event-ID": "anotherrun-1"}) as stream:
        assert stream.next("tag")["text"] == "one"


def test_a_subscriber_chooses_types_and_conversations(server):
    with server.stream("type=alert&conversation_id=b") as stream:
        server.post([message(f"my card is {CARD}", name) for name in "ab"])
        first = next(iter(stream))
    assert (first["type"], first["conversation_id"]) == ("alert", "b")
    assert server.get("/v1/events?type=alerts").status == 400


def test_a_subscriber_that_falls_behind_is_told_how_much_it_missed(serve):
    server = serve(held_bytes=2000)
    with server.stream() as stream:
        server.publish(*(Rejected(str(number), "a reason") for number in range(100)))
        missed = stream.next("gap")["missed"]
        assert 0 < missed == int(stream.next("rejected")["event_id"])


def test_a_subscriber_that_reads_nothing_is_cut_off_and_delays_nobody(server, monkeypatch):
    monkeypatch.setattr(feed, "STALL_SECONDS", 0.2)
    with server.stream():
        server.publish(*[Rejected("", "x" * 50_000)] * 300)
        assert server.post(message()).status == 200
        wait_for(lambda: server.feed.subscribers == 0, "the cut")


def test_subscribers_are_bounded_and_one_that_leaves_makes_room(server, monkeypatch):
    monkeypatch.setattr(feed, "MAX_SUBSCRIBERS", 1)
    monkeypatch.setattr(feed, "HEARTBEAT_SECONDS", 0.02)
    with server.stream():
        refused = server.get("/v1/events")
    assert (refused.status, "subscribers" in refused.json["error"]) == (503, True)
    wait_for(lambda: server.feed.subscribers == 0, "the heartbeat to fail")
