"""`illocute serve` as a process, alone and in front of a real broker."""

import re
import signal
import socket
from contextlib import closing

import pytest
from deploy.stack import HOST
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from illocute.events import to_json
from illocute.messages import Message, parse_message
from illocute.tagger import Tagger
from illocute_stream.cli.serving import serve
from illocute_stream.errors import UsageError
from tests.gateway.servers import BEARER, CARD, TOKEN, ProcessServer, message
from tests.support.servers import Noida
from tests.support.waiting import wait_for


def test_it_settles_every_conversation_at_shutdown_and_logs_nothing_private(tmp_path):
    with ProcessServer(tmp_path, token=TOKEN) as server, server.stream(headers=BEARER) as stream:
        assert server.post(message(f"hush, my card is {CARD}"), headers=BEARER).of_type("alert")
        assert server.post(b"hush", f"/v1/chatwoot?token={TOKEN}").status == 400
        with socket.create_connection((HOST, server.port), timeout=60) as connection:
            connection.sendall(f"GET / HTTP/1.1\r\nHost: localhost\r\nAuthorization : {TOKEN}\r\n\r\n".encode())
            assert b" 400 " in connection.recv(100)
        server.process.send_signal(signal.SIGTERM)
        *_, last = stream
        assert (last["type"], last["final"], server.process.wait(60)) == ("revision", True, 0)
    assert not re.search(f"{TOKEN}|{CARD}|hush", server.log), server.log


@pytest.mark.parametrize(
    ("flags", "cause"), [({"host": "0.0.0.0"}, "ILLOCUTE_TOKEN"), ({"kafka": "broker:9092", "split": False}, "--split")]
)
def test_a_wrong_call_is_refused_before_anything_starts(monkeypatch, flags, cause):
    monkeypatch.setattr("illocute_stream.gateway.server.run_server", None)
    with pytest.raises(UsageError, match=cause):
        serve(**flags)


def stored_messages(broker):
    with closing(KafkaConsumer(bootstrap_servers=broker.address, auto_offset_reset="earliest")) as consumer:
        consumer.assign([partition := TopicPartition("illocute.messages", 0)])
        end, records = consumer.end_offsets([partition])[partition], []
        while consumer.position(partition) < end:
            records += consumer.poll(timeout_ms=100).get(partition, [])
    return [(record.key, parse_message(record.value)) for record in records]


def test_the_gateway_answers_only_for_what_the_broker_has(tmp_path, model, bundled, redis_server):
    with Noida(tmp_path / "broker") as broker:
        settings = {"kafka": broker.address, "redis": redis_server.url, "kafka_partitions": 1, "patience_seconds": 2}
        with ProcessServer(tmp_path, "-X", "importtime", **settings) as server, server.stream() as stream:
            wait_for(lambda: server.get("/readyz").status == 200, lambda: server.log[-2000:])
            answer = server.post(message("one"))
            assert (answer.status, answer.json) == (202, {"accepted": 1})
            assert stored_messages(broker) == [(b"c", Message("c", "one"))]

            [tag] = Tagger(model).tag("one")
            with closing(KafkaProducer(bootstrap_servers=broker.address)) as worker:
                worker.send("illocute.tags", to_json(tag)).get(60)
            assert stream.next("tag")["event_id"] == tag.event_id

            topics = wait_for(lambda: server.get("/v1/about").json["topics"], "the topics' words")
            assert topics["words"][0] == bundled.topics.top_words(0)

            broker.kill()
            assert server.post(message("two")).status == 503
            wait_for(lambda: server.get("/readyz").status == 503, "the outage to show")
            assert (server.post(message("two")).status, server.get("/healthz").status) == (503, 200)

            broker.start()
            wait_for(lambda: server.post(message("three")).status == 202, lambda: server.log[-2000:])
            assert stored_messages(broker)[-1] == (b"c", Message("c", "three"))
            server.process.send_signal(signal.SIGINT)
            assert server.process.wait(60) == 0
    assert not re.search(r"\| +torch$", server.log, re.MULTILINE)
