"""Real worker processes, between a broker over TCP and a real Redis."""

import os
import re
from contextlib import closing
from pathlib import Path

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ConfigResource

from illocute.messages import MAX_TEXT_BYTES
from tests.chaos import run as chaos
from tests.chaos.verify import faults
from tests.support.deployment import Deployment, as_lines, illocute, json_lines
from tests.support.samples import traffic
from tests.support.servers import MockCluster, Noida, RedisServer, broker_or
from tests.support.waiting import wait_for


@pytest.fixture
def broker(tmp_path):
    with broker_or(Noida(tmp_path / "broker")) as broker:
        yield broker


@pytest.fixture
def own_redis(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server


def say(text, conversation="c"):
    return [{"conversation_id": conversation, "text": text}]


def listening_addresses(pid):
    sockets = {os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir() if link.exists()}  # noqa: PTH115
    rows = [row.split() for name in ("tcp", "tcp6") for row in Path("/proc/net", name).read_text().splitlines()[1:]]
    return [row[1].split(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


def test_tail_shows_what_tag_does_across_a_restart_of_the_worker(broker, redis_cluster, tmp_path):
    messages = traffic(400, 25)
    reference = illocute("tag", "-", stdin=as_lines(messages)).stdout
    with Deployment(broker, redis_cluster.url, tmp_path) as deployment:
        first = deployment.start_worker()
        assert deployment.run("send", "-", stdin=as_lines(messages[:200])).returncode == 0
        deployment.wait_for("tag", 1)
        assert first.stop() == 0, first.log
        assert deployment.run("send", "-", stdin=as_lines(messages[200:])).returncode == 0
        second = deployment.start_worker()
        wait_for(lambda: sum(revision["final"] for revision in deployment.of_type("revision")) == 25, "the ends")
        redeliveries = second.metric("illocute_redeliveries_total")
        assert second.stop() == 0, second.log
        tailed = deployment.run("tail", "--no-follow")
        assert list(faults(tailed.stdout.splitlines(), reference.splitlines())) == []
        # SIGTERM finished the batch and committed it, both times.
        assert (redeliveries, deployment.uncommitted()) == (0, 0)


def test_bad_records_are_rejected_one_by_one_and_the_largest_is_tagged(broker, redis_server, tmp_path):
    bad = [b"{", b"\xff\xfe", None, b"null", b'{"conversation_id": "c", "text": null}', b'{"a":' + b"[" * 50_000]
    largest = "\x01" * MAX_TEXT_BYTES
    with Deployment(broker, redis_server.url, tmp_path) as deployment:
        worker = deployment.start_worker()
        sent = deployment.produce([*say("hello"), *bad, *say("bye")], partitions=[1])
        assert deployment.run("send", "-", stdin=as_lines(say(largest, "large"))).returncode == 0
        rejected, tags = deployment.wait_for("rejected", len(bad)), deployment.wait_for("tag", 2 + 11)
        assert sorted((event["topic"], event["partition"], event["offset"]) for event in rejected) == [
            (deployment.topics.messages, 1, record.offset) for record in sent[1:-1]
        ]
        assert [tag["text"] for tag in tags if tag["conversation_id"] == "c"] == ["hello", "bye"]
        assert "".join(tag["text"] for tag in tags if tag["conversation_id"] == "large") == largest
        assert listening_addresses(worker.process.pid) == ["0100007F"]

        with closing(KafkaAdminClient(**deployment.client_options)) as admin:
            config = admin.describe_configs([ConfigResource("TOPIC", deployment.topics.messages)])
        assert config["topic"][deployment.topics.messages]["retention.ms"]["value"] == str(72 * 3600 * 1000)


def test_a_redis_outage_is_waited_out_and_a_wipe_is_reported(broker, own_redis, tmp_path):
    with Deployment(broker, own_redis.url, tmp_path) as deployment:
        worker = deployment.start_worker()
        deployment.produce(say("one"))
        deployment.wait_for("tag", 1)
        [key] = own_redis.client().keys("*:conversation:*")
        assert 6.9 * 86400 < own_redis.client().ttl(key) <= 7 * 86400

        own_redis.kill()
        deployment.produce(say("two"))
        wait_for(lambda: worker.health() == (503, "waiting for Redis\n"), "the health check to fail")
        own_redis.start()
        deployment.wait_for("tag", 2)
        worker.wait_until_healthy()
        assert (worker.log.count("Redis is away"), worker.log.count("Redis is back")) == (1, 1)
        assert "lost its state" not in worker.log

        own_redis.restart_empty()
        deployment.produce(say("three"))
        deployment.wait_for("tag", 3)
        wait_for(lambda: worker.metric("illocute_state_resets_total", cause="store_wiped"), "the wipe's metric")
        assert worker.stop() == 0
        assert worker.log.count("lost its state") == 1

        own_redis.restart_empty()  # this time with no worker watching
        worker = deployment.start_worker()
        deployment.produce(say("four"))
        tags = deployment.wait_for("tag", 4)
        assert [tag["index"] for tag in tags] == [0, 1, 0, 0]
        assert len({tag["epoch"] for tag in tags}) == 3
        assert worker.metric("illocute_state_resets_total", cause="store_wiped") == 1


def test_a_broker_outage_is_waited_out_until_patience_ends(redis_server, tmp_path):
    with MockCluster() as broker, Deployment(broker, redis_server.url, tmp_path, patience_seconds=20) as deployment:
        worker = deployment.start_worker().wait_until_healthy()
        broker.cut()
        wait_for(lambda: worker.health() == (503, "waiting for Kafka\n"), "the health check to fail")
        broker.mend()
        deployment.produce(say("hello"))
        deployment.wait_for("tag", 1)
        worker.wait_until_healthy()
        assert (worker.log.count("Kafka is away"), worker.log.count("Kafka is back")) == (1, 1)
        wait_for(lambda: not deployment.uncommitted(), "the commit")
        broker.cut()
        assert worker.process.wait(60) == 1
        assert re.search("without progress .*Kafka", worker.log)
        broker.mend()


def test_a_worker_that_is_alive_but_consumes_nothing_fails_its_check_and_exits(redis_server, tmp_path):
    with MockCluster() as broker, Deployment(broker, redis_server.url, tmp_path, patience_seconds=10) as deployment:
        worker = deployment.start_worker("tests.support.deaf_worker").wait_until_healthy()
        deployment.produce(say("is anybody there?"))
        wait_for(lambda: "no progress" in worker.health()[1], "the health check to fail")
        assert worker.metric("illocute_consumer_lag_records") == 1
        assert worker.process.wait(60) == 1


def test_two_workers_share_a_conversation_whose_records_have_no_key(redis_server, tmp_path):
    with broker_or(MockCluster()) as broker, Deployment(broker, redis_server.url, tmp_path) as deployment:
        workers = [deployment.start_worker(), deployment.start_worker()]
        sent = []

        def send_more():
            texts = [f"line {len(sent) + number}" for number in range(1200)]
            deployment.produce([message for text in texts for message in say(text)], partitions=range(4))
            sent.extend(texts)
            deployment.wait_for("tag", len(sent))
            return any(worker.metric("illocute_conflicts_total") for worker in workers)

        for worker in workers:
            worker.wait_until_healthy()
        wait_for(send_more, "the workers to collide")
        tags = deployment.of_type("tag")
        assert sorted(tag["text"] for tag in tags) == sorted(sent)
        assert [tag["index"] for tag in tags] == list(range(len(sent)))


@pytest.mark.timeout(420)
def test_a_short_chaos_run_loses_nothing(tmp_path):
    verdict = chaos.run(tmp_path, messages=4000, conversations=100, faults=5, seed=1)
    assert verdict.returncode == 0, verdict.stdout + verdict.stderr


def test_the_verifier_notices_each_kind_of_damage():
    good = illocute("tag", "-", stdin=as_lines(traffic(12, 1))).stdout.splitlines()
    last = json_lines(good[-1])[0]
    bogus_change = last | {"changes": [{"index": 0, "from": "nothing", "to": "other"}]}
    damage = {
        "a seq is missing": good[:3] + good[4:],
        "repeat of event": [*good, good[0] + b" "],
        "tag 0 differs": [good[0].replace(b'"text":"', b'"text":"x'), *good[1:]],
        "labels after revisions": [*good[:-1], as_lines([bogus_change])],
        "other events": good[:-1],
        "several epochs": [*good[:-1], as_lines([last | {"epoch": "new"}])],
    }
    assert list(faults(good + good, good)) == []
    for fault, published in damage.items():
        assert any(fault in found for found in faults(published, good)), fault
