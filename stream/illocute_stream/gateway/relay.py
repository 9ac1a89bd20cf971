"""The backend in front of Kafka: messages go to the workers' topic, and their events come back from the others."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, suppress

from kafka import KafkaAdminClient
from kafka.errors import KafkaError
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector

from illocute.errors import IllocuteError
from illocute.events import Event
from illocute.messages import Message
from illocute.topics.lda import TopicModel
from illocute_stream.broker.client import client_config, reaching_kafka
from illocute_stream.broker.sending import Sender
from illocute_stream.broker.tailing import tail_events
from illocute_stream.broker.topics import Topics
from illocute_stream.errors import UnavailableError
from illocute_stream.gateway.backend import About, TopicWords
from illocute_stream.gateway.batching import Batcher
from illocute_stream.gateway.feed import Feed
from illocute_stream.learner.snapshots import Snapshots
from illocute_stream.redis_connection import connect
from illocute_stream.settings import Settings

# A caller would rather hear of an outage than wait it out, as a worker does.
MAX_PATIENCE_SECONDS = 10.0
PROBE_SECONDS = 1.0
SNAPSHOT_SECONDS = 5.0

log = logging.getLogger(__name__)


class KafkaBackend:
    def __init__(self, settings: Settings, feed: Feed) -> None:
        settings.kafka_tls_context()  # unreadable certificates are no outage, and are reported at once
        patience = min(settings.patience_seconds, MAX_PATIENCE_SECONDS)
        self._patience_ms = int(1000 * patience)
        # It keeps nothing in Redis, and only reads the topics' words there.
        self._settings = settings.model_copy(update={"patience_seconds": patience, "allow_lossy_redis": True})
        self._feed = feed
        # Not the engine's `Metrics`: the workers count the events.
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        stages = Histogram(
            "illocute_stage_seconds", "Time a batch spends in a stage.", ["stage"], registry=self.registry
        )
        self._send_seconds = stages.labels("send")
        self._batcher = Batcher(self._send)
        self._sender: Sender | None = None
        self._topics: TopicWords | None = None
        self._stopping = threading.Event()
        self._probing = _Loop("The broker", self._probe, self._stopping)
        self._tailing = _Loop("The event stream", self._tail, self._stopping)

    async def start(self) -> None:
        """Wait for the first attempts to connect, but start whatever comes of them."""
        self._loop = asyncio.get_running_loop()
        self._probing.start()
        self._tailing.start()
        if "redis" in self._settings.model_fields_set:
            _Loop("The topics' store", self._follow_topics, self._stopping).start()
        for loop in (self._probing, self._tailing):
            await asyncio.to_thread(loop.has_tried.wait, MAX_PATIENCE_SECONDS)

    async def submit(self, messages: Sequence[Message]) -> None:
        self._require_broker()
        await self._batcher.submit(messages)

    async def stop(self) -> None:
        self._stopping.set()
        await self._batcher.close()
        if self._sender:
            with suppress(KafkaError):  # all that can be left unsent was refused already
                await asyncio.to_thread(self._sender.close)

    def trouble(self) -> str | None:
        return "waiting for Kafka" if self._probing.is_failing or self._tailing.is_failing else None

    def about(self) -> About:
        return About("kafka", topics=self._topics)

    def _require_broker(self) -> None:
        if self._probing.is_failing:
            raise UnavailableError("Kafka is not answering")

    async def _send(self, messages: list[Message]) -> list[None]:
        self._require_broker()  # it may have gone while they waited
        try:
            with self._send_seconds.time():
                await asyncio.to_thread(self._send_now, messages)
        except UnavailableError as error:
            log.warning("A batch of %d was refused (%s)", len(messages), error)
            raise UnavailableError("Kafka did not confirm the messages") from None
        return [None] * len(messages)

    def _send_now(self, messages: list[Message]) -> None:
        self._sender = self._sender or Sender(
            self._settings,
            max_block_ms=self._patience_ms,
            # The producer gives up with the request, as its caller is told to send the messages again.
            delivery_timeout_ms=self._patience_ms,
            request_timeout_ms=self._patience_ms // 2,
            reconnect_backoff_max_ms=1000,
        )
        self._sender.send(messages)

    def _probe(self) -> Iterator[None]:
        """An idle producer or consumer does not notice an outage."""
        config = client_config(self._settings) | {"request_timeout_ms": self._patience_ms}
        with reaching_kafka(self._settings), closing(KafkaAdminClient(**config)) as admin:
            while True:
                admin.describe_topics([Topics(self._settings.namespace).messages])
                yield
                self._stopping.wait(PROBE_SECONDS)

    def _tail(self) -> Iterator[None]:
        for events in tail_events(self._settings, from_start=False, follow=True):
            if events and not self._stopping.is_set():
                # Waiting for the event loop keeps a backlog in Kafka, and out of memory.
                with suppress(RuntimeError, CancelledError):  # it has stopped meanwhile
                    asyncio.run_coroutine_threadsafe(self._publish(events), self._loop).result()
            yield

    def _follow_topics(self) -> Iterator[None]:
        with closing(connect(self._settings)) as client:
            snapshots = Snapshots(client, self._settings.namespace, TopicModel.of_model(self._settings.model))
            known = None
            while True:
                if (stamp := snapshots.stamp()) != known:
                    self._topics, known = TopicWords.of(snapshots.latest().topics), stamp
                yield
                self._stopping.wait(SNAPSHOT_SECONDS)

    async def _publish(self, events: Sequence[Event]) -> None:
        self._feed.publish(events)


class _Loop(threading.Thread):
    """Runs a generator that yields whenever it has reached its server, and starts it again when it cannot."""

    def __init__(self, name: str, rounds: Callable[[], Iterator[None]], stopping: threading.Event) -> None:
        super().__init__(name=name, daemon=True)
        self._rounds, self._stopping = rounds, stopping
        self._is_reaching = False
        self.has_tried = threading.Event()

    @property
    def is_failing(self) -> bool:
        return not (self._is_reaching and self.is_alive())

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                for _ in self._rounds():
                    self._note(None)
                    if self._stopping.is_set():
                        return
            except IllocuteError as error:
                self._note(error)
                self._stopping.wait(PROBE_SECONDS)

    def _note(self, error: IllocuteError | None) -> None:
        is_first = not self.has_tried.is_set()
        if error and (self._is_reaching or is_first):
            log.warning("%s is away (%s)", self.name, error)
        elif not (error or self._is_reaching or is_first):
            log.info("%s is back", self.name)
        self._is_reaching = error is None
        self.has_tried.set()
