"""The Faust app that feeds the pipeline, and the life of the worker process."""

import asyncio
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeVar, cast

import faust
from aiokafka import ConsumerRecord
from aiokafka.errors import KafkaError

from illocute.engine.inputs import BATCH_MESSAGES, arrive, batched
from illocute.errors import IllocuteError, ModelError, NewerFormatError
from illocute.events import Place
from illocute.model import Model
from illocute_stream.broker.topics import Topics, ensure_topics, has_consumed_before
from illocute_stream.errors import UnavailableError, UsageError
from illocute_stream.health import Health
from illocute_stream.learner.snapshots import Snapshots
from illocute_stream.metrics import Metrics
from illocute_stream.redis_connection import connect
from illocute_stream.settings import Settings, reveal
from illocute_stream.worker.ledger import Outgoing
from illocute_stream.worker.monitoring import serve_monitoring
from illocute_stream.worker.pipeline import Pipeline
from illocute_stream.worker.redis_store import CLAIMS_PER_SHARD, RedisStore
from illocute_stream.worker.transport import BatchApp, BatchConsumer

TICK_SECONDS = 0.5
SLOW_BROKER_SECONDS = 5.0

log = logging.getLogger(__name__)
Result = TypeVar("Result")


def build_app(settings: Settings) -> BatchApp:
    tls = settings.kafka_tls_context()
    credentials: faust.auth.Credentials | None = faust.SSLCredentials(tls) if tls else None
    if settings.kafka_sasl_mechanism:
        credentials = faust.SASLCredentials(
            username=settings.kafka_username,
            password=reveal(settings.kafka_password),
            mechanism=settings.kafka_sasl_mechanism,
            ssl_context=tls,
        )
    return BatchApp(
        settings.namespace,
        broker=[f"kafka://{server}" for server in settings.kafka_servers()],
        broker_client_id="illocute",
        broker_credentials=credentials,
        broker_commit_interval=1.0,
        broker_max_poll_records=BATCH_MESSAGES,
        broker_session_timeout=settings.session_seconds,
        broker_heartbeat_interval=min(3.0, settings.session_seconds / 5),
        broker_rebalance_timeout=2 * settings.session_seconds,
        broker_request_timeout=max(30.0, 3 * settings.session_seconds),
        consumer_auto_offset_reset="earliest",
        producer_max_batch_size=2**18,
        producer_request_timeout=30.0,
        stream_recovery_delay=0,
        table_standby_replicas=0,  # which selects Kafka's round-robin assignor
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )


class Worker:
    """Redis and the model are used on one thread of their own, so the event loop is always free for Kafka."""

    def __init__(self, settings: Settings, health: Health, metrics: Metrics) -> None:
        self._settings, self._health, self._metrics = settings, health, metrics
        model, options = Model.load(settings.model), settings.options()
        metrics.describe(model)
        routed = {route.topic for route in options.policy.routes}
        if own := routed & Topics(settings.namespace).all:
            raise UsageError(f"{settings.policy}: a route may not lead to {own.pop()}, which is one of Illocute's own")
        topics = health.persist("Kafka", partial(ensure_topics, settings, routed))
        client = health.persist("Redis", partial(connect, settings))
        self._store = RedisStore(client, settings.namespace, settings.expiry_seconds)
        self._marker = health.persist("Redis", self._store.marker)
        if self._marker.is_new and health.persist("Kafka", partial(has_consumed_before, settings)):
            self._report_wipe()
        self._pipeline = Pipeline(model, options, self._store, topics, self._publish, metrics)
        self._snapshots, self._snapshot_stamp = Snapshots(client, settings.namespace, model.topics), b""
        self._adopt_topics()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="pipeline")
        log.info("Tagging %s with %s", topics.messages, model.id)

    async def run(self) -> None:
        """Work until SIGTERM or SIGINT, then finish the batch in hand and commit. Any failure is raised."""
        self._loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            self._loop.add_signal_handler(number, self._health.stopping.set)
        self._app = app = build_app(self._settings)
        self._consumer = cast(BatchConsumer, app.consumer)
        self._consumer.handle = self._handle
        subscription = app.topic(self._pipeline.topics.messages)
        app.topics.add(subscription)

        chores = asyncio.create_task(self._start_and_do_chores())
        while not (self._health.stopping.is_set() or app.crashed or chores.done()):
            await asyncio.wait([chores], timeout=0.1)
        failure = app.crash_reason or (chores.exception() if chores.done() else None)
        if isinstance(failure, KafkaError):
            raise UnavailableError(f"Kafka: {failure!r}")
        if failure:
            raise failure
        chores.cancel()
        await app.stop()
        log.info("Stopped")

    async def _handle(self, records: Sequence[ConsumerRecord]) -> None:
        arrivals = (
            arrive(record.value, Place(record.topic, record.partition, record.offset, run=record.timestamp))
            for record in records
        )
        sent_at = (record.timestamp / 1000 for record in records)
        for batch in batched(arrivals):
            await self._with_redis(partial(self._pipeline.process, batch))
            now = time.time()
            self._metrics.count_batch([now - then for then in islice(sent_at, len(batch))])
            self._health.progressed()

    async def _start_and_do_chores(self) -> None:
        await self._app.start()
        while True:
            await self._with_redis(self._check_marker)
            # Sweeping takes the place of sleeping, but never holds up the other chores for longer.
            tick_ends = time.monotonic() + TICK_SECONDS
            while await self._with_redis(self._pipeline.sweep) >= CLAIMS_PER_SHARD and time.monotonic() < tick_ends:
                pass
            await asyncio.to_thread(self._adopt_topics)
            await self._check_lag()
            await asyncio.sleep(tick_ends - time.monotonic())

    def _adopt_topics(self) -> None:
        """Load a new snapshot beside the batch in hand. The next batch gets it, and none waits for it."""
        try:
            if (stamp := self._snapshots.stamp()) == self._snapshot_stamp:
                return
            model = replace(self._pipeline.model, topics=self._snapshots.latest().topics)
        except UnavailableError:
            return  # the pipeline reports outages
        except (ModelError, NewerFormatError) as error:
            log.error("Keeping the topics as they are: %s", error)
        else:
            log.info("Using version %d of the topics of %s", model.topics.version, model.id)
            self._metrics.describe(model)
            self._pipeline.model = model
        self._snapshot_stamp = stamp

    def _check_marker(self) -> None:
        before, self._marker = self._marker, self._store.marker()
        if self._marker.value != before.value:
            self._report_wipe()

    def _report_wipe(self) -> None:
        log.error("Redis has lost its state. Conversations go on in a new epoch, without their context")
        self._metrics.resets.labels("store_wiped").inc()

    async def _check_lag(self) -> None:
        """Faust can stay alive while consuming nothing, so only the broker can say that a quiet worker is well."""
        if self._app.rebalancing:
            return
        is_quiet = self._health.stalled_seconds > 2 * TICK_SECONDS
        try:
            lag = await self._consumer.lag(ask_broker=is_quiet, timeout=SLOW_BROKER_SECONDS)
        except (TimeoutError, KafkaError, AssertionError) as error:  # aiokafka asserts that a partition is still ours
            if not self._app.rebalancing:
                self._health.lost("Kafka", type(error).__name__)
            return
        self._metrics.lag.set(lag)
        if is_quiet:
            self._health.found("Kafka")
            if not lag:
                self._health.progressed()

    async def _with_redis(self, work: Callable[[], Result]) -> Result:
        return await self._loop.run_in_executor(self._thread, self._health.persist, "Redis", work)

    def _publish(self, events: Sequence[Outgoing]) -> None:
        if not events:
            return
        sending = asyncio.run_coroutine_threadsafe(self._send(events), self._loop)
        try:
            sending.result(SLOW_BROKER_SECONDS)
        except TimeoutError:
            # The idempotent producer retries by itself, for as long as the watchdog lets it.
            self._health.lost("Kafka", "events are not being acknowledged")
            sending.result()
        self._health.found("Kafka")

    async def _send(self, events: Sequence[Outgoing]) -> None:
        send = self._app.producer.send
        await asyncio.gather(*[await send(topic, key, value, None, None, None) for topic, key, value in events])


def run_worker(settings: Settings) -> int:
    """Run a worker in this process, and return its exit status."""
    if settings.hash_key is None:
        raise UsageError(
            "set ILLOCUTE_HASH_KEY to the same secret on every worker, such as `openssl rand -hex 32` gives"
        )
    health, metrics = Health(settings.patience_seconds), Metrics()
    metrics.stalled.set_function(lambda: health.stalled_seconds)
    serve_monitoring(settings, health, metrics)
    worker = Worker(settings, health, metrics)
    threading.Thread(target=_watch, args=[health], name="watchdog", daemon=True).start()
    try:
        asyncio.new_event_loop().run_until_complete(worker.run())
    except IllocuteError as error:
        log.critical("%s", error)
        return 1
    except Exception:
        log.critical("The worker failed", exc_info=True)
        return 1
    return 0


def _watch(health: Health) -> None:
    while not health.is_hopeless:
        time.sleep(TICK_SECONDS)
    log.critical("Exiting after %.0f s without progress (%s)", health.stalled_seconds, health.trouble())
    os._exit(1)
