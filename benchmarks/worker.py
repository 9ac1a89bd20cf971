"""Real workers between a broker and Redis. Set `ILLOCUTE_TEST_KAFKA` to use a broker of your own."""

import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from tests.support.deployment import Deployment
from tests.support.servers import Noida, RedisServer, broker_or

from benchmarks.chat import Chat
from benchmarks.peer import Peer
from benchmarks.timing import Cost, heading, show
from illocute import Message, to_json

WORKER, CEILING = "illocute_stream", "benchmarks.ceiling"
BACKLOG, CONVERSATIONS, MANY_CONVERSATIONS, MILLION = 50_000, 1_000, 100_000, 1_000_000
RATE, RATE_SECONDS, WARM_UP = 1_000, 20, 2_000
PARTITIONS = 4


class Rig:
    def __init__(self, deployment: Any, redis: Any) -> None:
        self._deployment, self._redis, self._sent = deployment, redis, 0
        self._client = {"bootstrap.servers": deployment.broker.address, "log_level": 0}
        self._producer = Producer({**self._client, "linger.ms": 1, "queue.buffering.max.messages": MILLION})

    def catch_up(self, messages: Iterable[Message]) -> tuple[Cost, str]:
        """Send a backlog, and wait until it is tagged. Return the workers' cost for each utterance, and Redis's."""
        before = self._meters()
        for message in messages:
            self._send(message)
        self._wait_until_tagged()
        tags, cpu, wall, redis = self._meters() - before
        return Cost(int(tags), cpu / tags, wall / tags), f"(and {1e6 * redis / tags:.0f} µs in Redis)"

    def latencies(self, messages: Iterable[Message]) -> list[float]:
        """Seconds from when each message was due to be sent, at `RATE`, until the time on its first tag's record.

        The tags are read afterwards, as a reader beside the worker would take its processor.
        """
        due, taken, start = dict[str | None, float](), [], time.time()
        for count, message in enumerate(islice(messages, RATE * RATE_SECONDS)):
            due[message.id] = start + count / RATE
            time.sleep(max(0, due[message.id] - time.time()))
            self._send(message)
        self._wait_until_tagged()
        with closing(Consumer({**self._client, "group.id": "bench"})) as consumer:
            topic = self._deployment.topics.events["tag"]
            consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in range(PARTITIONS)])
            while due:
                for record in consumer.consume(1000, timeout=0.1):
                    if sent_at := due.pop(msgspec.json.decode(record.value() or b"")["message_id"], None):
                        taken.append(record.timestamp()[1] / 1000 - sent_at)
        return taken

    def megabytes(self) -> float:
        return self._metric("process_resident_memory_bytes") / 1e6

    def _wait_until_tagged(self) -> None:
        self._producer.flush()
        while self._metric("illocute_batch_messages_sum") < self._sent:
            time.sleep(0.25)

    def _send(self, message: Message) -> None:
        self._producer.produce(self._deployment.topics.messages, to_json(message), message.conversation_id.encode())
        self._sent += 1

    def _metric(self, name: str, **labels: str) -> float:
        return float(sum(worker.metric(name, **labels) for worker in self._deployment.workers))

    def _meters(self) -> np.ndarray:
        used = self._redis.client().info()
        tags, cpu = self._metric("illocute_events_total", type="tag"), self._metric("process_cpu_seconds_total")
        return np.array([tags, cpu, time.perf_counter(), used["used_cpu_sys"] + used["used_cpu_user"]])


@contextmanager
def rig(chat: Chat, module: str = WORKER, workers: int = 1) -> Iterator[Rig]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        broker_or(Noida(Path(scratch, "broker"))) as broker,
        RedisServer(Path(scratch, "redis")) as redis,
    ):
        deployment = Deployment(broker, redis.url, Path(scratch), kafka_partitions=PARTITIONS)
        try:
            for _ in range(workers):
                deployment.start_worker(module).wait_until_healthy()
            ready = Rig(deployment, redis)
            warm_up = chat.messages(WARM_UP, 100)
            ready.catch_up(Message(f"warm-{one.conversation_id}", one.text, id="warm" + str(one.id)) for one in warm_up)
            yield ready
        finally:
            for worker in deployment.workers:
                worker.kill()


def measure(chat: Chat, peer: Peer) -> None:
    heading("The worker, with a backlog")
    for name, module, workers in (("the ceiling", CEILING, 1), ("one worker", WORKER, 1), ("two workers", WORKER, 2)):
        with rig(chat, module, workers) as ready:
            cost, redis = ready.catch_up(chat.messages(BACKLOG, CONVERSATIONS))
            show(f"{name}, {CONVERSATIONS:,} conversations", cost, peer.batched, redis)
    with rig(chat) as ready:
        ready.catch_up(chat.messages(MANY_CONVERSATIONS, MANY_CONVERSATIONS))
        cost, redis = ready.catch_up(chat.messages(BACKLOG, MANY_CONVERSATIONS, first=MANY_CONVERSATIONS))
        show(f"one worker, {MANY_CONVERSATIONS:,} conversations", cost, peer.batched, redis)


def measure_latency(chat: Chat) -> None:
    print(f"\nMilliseconds from sending a message to publishing its tag, at {RATE:,} messages a second")
    for name, module in (("the ceiling", CEILING), ("one worker", WORKER)):
        with rig(chat, module) as ready:
            spoken = (one for one in chat.messages(2 * RATE * RATE_SECONDS, CONVERSATIONS) if one.text.strip())
            median, p99 = 1000 * np.quantile(ready.latencies(spoken), [0.5, 0.99])
        print(f"  {name:50}median {median:.0f}, p99 {p99:.0f}", flush=True)


def measure_memory(chat: Chat) -> None:
    heading("One worker, over a million messages")
    with rig(chat) as ready:
        for first in range(0, MILLION, MILLION // 10):
            cost, _ = ready.catch_up(chat.messages(MILLION // 10, CONVERSATIONS, first))
            show(f"to message {first + MILLION // 10:,}", cost, note=f"{ready.megabytes():.0f} MB")
