"""`illocute learn-topics`: read the redacted tags, learn in mini-batches, and publish snapshots."""

import logging
import signal
import threading
from contextlib import closing
from functools import partial

from kafka import KafkaConsumer, TopicPartition

from illocute.topics.lda import TopicModel
from illocute.topics.learning import TopicLearner
from illocute_stream.broker.client import client_config, reaching_kafka
from illocute_stream.broker.tailing import decode_events
from illocute_stream.broker.topics import ensure_topics
from illocute_stream.health import Health
from illocute_stream.learner.snapshots import Snapshots
from illocute_stream.redis_connection import connect
from illocute_stream.settings import Settings

log = logging.getLogger(__name__)


class LearnerService:
    """Any number may run. One holds the lease, and another carries on from its last snapshot if it stops."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._health = settings, Health(settings.patience_seconds)
        self._topic = self._health.persist("Kafka", partial(ensure_topics, settings)).events["tag"]
        client = self._health.persist("Redis", partial(connect, settings))
        self._snapshots = Snapshots(client, settings.namespace, TopicModel.of_model(settings.model))
        self._stopping: threading.Event = self._health.stopping

    def run(self) -> None:
        """Work until SIGTERM or SIGINT. What is not yet in a snapshot is read again at the next start."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stopping.set())
        log.info("Waiting for the lease on the topics")
        while not self._stopping.is_set():
            if self._holds_lease():
                self._learn()
            else:
                self._stopping.wait(self._settings.session_seconds / 5)
        self._snapshots.resign()

    def _holds_lease(self) -> bool:
        holds = self._health.persist("Redis", partial(self._snapshots.hold_lease, self._settings.session_seconds))
        self._health.progressed()
        return holds

    def _learn(self) -> None:
        """Go on from the latest snapshot for as long as the lease is held."""
        snapshot = self._health.persist("Redis", self._snapshots.latest)
        learner, offsets = TopicLearner(snapshot.topics, self._settings.learn_seconds), dict(snapshot.offsets)
        log.info("Learning from %s, starting at version %d", self._topic, snapshot.topics.version)
        config = client_config(self._settings) | {"auto_offset_reset": "earliest", "max_poll_records": 5000}
        with reaching_kafka(self._settings), closing(KafkaConsumer(**config)) as consumer:
            partitions = [TopicPartition(self._topic, index) for index in consumer.partitions_for_topic(self._topic)]
            consumer.assign(partitions)
            for partition in partitions:
                if partition.partition in offsets:
                    consumer.seek(partition, offsets[partition.partition])

            while not self._stopping.is_set() and self._holds_lease():
                for partition, records in consumer.poll(timeout_ms=500).items():
                    learner.observe(decode_events(records))
                    offsets[partition.partition] = records[-1].offset + 1
                if not learner.is_due:
                    continue
                publish = partial(self._snapshots.publish, snapshot, learner.update(), offsets)
                if not (published := self._health.persist("Redis", publish)):
                    return
                snapshot = published
                log.info("Published version %d of the topics", snapshot.topics.version)
