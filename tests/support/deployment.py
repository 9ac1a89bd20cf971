"""Illocute's real processes around a broker and a Redis, in a namespace of their own."""

import json
import os
import secrets
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from contextlib import closing
from itertools import cycle

from deploy.stack import HOST, ROOT
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from illocute_stream.broker.topics import MAX_REQUEST_BYTES, Topics
from tests.support.servers import free_port
from tests.support.waiting import wait_for

EXAMPLE = ROOT / "examples/conversations.jsonl"


def environment(**settings):
    """This process's, with no `ILLOCUTE_*` variables but the given ones."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ILLOCUTE_")}
    return inherited | {f"ILLOCUTE_{name.upper()}": str(value) for name, value in settings.items()}


def illocute(*arguments, stdin=b"", module="illocute_stream", **settings):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, env=environment(**settings), cwd=ROOT, timeout=600)


def json_lines(data):
    return [json.loads(line) for line in data.splitlines()]


def as_lines(messages):
    return b"".join(json.dumps(message).encode() + b"\n" for message in messages)


def fetch(url):
    """The status and body, or 0 while nothing listens."""
    try:
        with urllib.request.urlopen(url, timeout=10) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


class WorkerProcess:
    def __init__(self, module, folder, settings, command="worker"):
        self.port = free_port()
        self._log = folder / f"{command}-{self.port}.log"
        with self._log.open("wb") as log:
            arguments, env = [sys.executable, "-m", module, command], environment(**settings, metrics_port=self.port)
            self.process = subprocess.Popen(arguments, stdout=log, stderr=log, env=env, cwd=ROOT)

    @property
    def log(self):
        return self._log.read_text()

    def health(self):
        return fetch(f"http://{HOST}:{self.port}/healthz")

    def wait_until_healthy(self):
        wait_for(lambda: self.health()[0] == 200 or self.process.poll() is not None, lambda: f"health:\n{self.log}")
        assert self.process.poll() is None, self.log
        return self

    def metric(self, name, **labels):
        families = text_string_to_metric_families(fetch(f"http://{HOST}:{self.port}/metrics")[1])
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Deployment:
    """Collects every published event, repeats included, from the moment it is entered."""

    def __init__(self, broker, redis_url, folder, **settings):
        self.broker, self.folder, self.workers = broker, folder, []
        self.topics = Topics(f"test-{secrets.token_hex(4)}")
        self.settings = {
            "kafka": broker.address,
            "redis": redis_url,
            "namespace": self.topics.namespace,
            "hash_key": "a key for the tests alone",
            "kafka_partitions": 4,
            "session_seconds": broker.session_seconds,
            **settings,
        }
        self.client_options = {"bootstrap_servers": broker.address.split(","), **broker.client_options}
        self.published, self.events = [], {}  # every record's bytes; each event once, by id
        self._done = threading.Event()

    def __enter__(self):
        self.broker.prepare(self.topics.namespace)
        creation = self.run("send", "-")
        assert creation.returncode == 0, creation.stderr
        self._producer = KafkaProducer(
            **self.client_options, max_request_size=MAX_REQUEST_BYTES, linger_ms=5, reconnect_backoff_max_ms=500
        )
        self._collector = threading.Thread(target=self._collect, daemon=True)
        self._collector.start()
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
        self._done.set()
        self._collector.join(30)
        self._producer.close(timeout=5)

    def run(self, *arguments, stdin=b""):
        return illocute(*arguments, stdin=stdin, module=self.broker.module, **self.settings)

    def start_worker(self, module=None, **settings):
        self.workers.append(WorkerProcess(module or self.broker.module, self.folder, self.settings | settings))
        return self.workers[-1]

    def start_learner(self):
        self.workers.append(WorkerProcess(self.broker.module, self.folder, self.settings, "learn-topics"))
        return self.workers[-1]

    def produce(self, records, partitions=(None,)):
        """Send messages keyed by conversation, or to partitions in turn with no key. Bytes and None go as they are."""
        deliveries = []
        for record, partition in zip(records, cycle(partitions)):
            is_message = isinstance(record, dict)
            key = record["conversation_id"].encode() if is_message and partition is None else None
            value = json.dumps(record).encode() if is_message else record
            key = b"tombstone" if value is None else key
            deliveries.append(self._producer.send(self.topics.messages, value, key, partition=partition))
        return [delivery.get(120) for delivery in deliveries]

    def of_type(self, kind):
        return [event for event in list(self.events.values()) if event["type"] == kind]

    def wait_for(self, kind, count):
        def state():
            return f"{count} of {kind}, not {len(self.of_type(kind))}:\n" + "\n".join(w.log for w in self.workers)

        wait_for(lambda: len(self.of_type(kind)) >= count, state)
        return self.of_type(kind)

    def uncommitted(self):
        """How many records the workers' group has not committed."""
        with closing(KafkaConsumer(**self.client_options, group_id=self.topics.namespace)) as consumer:
            ends = consumer.end_offsets(self._partitions(consumer, [self.topics.messages]))
            return sum(end - (consumer.committed(partition) or 0) for partition, end in ends.items())

    def _collect(self):
        options = {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 50, "reconnect_backoff_max_ms": 500}
        with closing(KafkaConsumer(**self.client_options, **options)) as consumer:
            consumer.assign(self._partitions(consumer, self.topics.events.values()))
            while not self._done.is_set():
                for records in consumer.poll(timeout_ms=100).values():
                    for record in records:
                        self.published.append(record.value)
                        event = json.loads(record.value)
                        self.events.setdefault(event["event_id"], event)

    @staticmethod
    def _partitions(consumer, topics):
        return [TopicPartition(topic, index) for topic in topics for index in consumer.partitions_for_topic(topic)]
