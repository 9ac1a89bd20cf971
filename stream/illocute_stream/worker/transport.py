"""Faust's Kafka driver, changed to hand over whole batches and to commit only what has been handled.

A Faust stream acknowledges records that it skips during a rebalance, and those in hand when an agent raises. Here each
fetch is handled before the next is made, so no record can be skipped, overtaken or committed early, and a backlog
stays on the broker.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRecord
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, TransportT

Handler = Callable[[Sequence[ConsumerRecord]], Awaitable[None]]

log = logging.getLogger(__name__)
# Or these services would log their chatter as ours.
_faust_log = logging.getLogger("faust.batches")


class _CommittedReader(driver.AIOKafkaConsumerThread):
    logger = _faust_log

    def _create_worker_consumer(self, transport: driver.Transport) -> AIOKafkaConsumer:
        consumer = super()._create_worker_consumer(transport)
        # Faust has no setting for this, and would tag the messages of aborted transactions.
        consumer._isolation_level = "read_committed"
        return consumer

    async def collect_group_error(self) -> KafkaError | None:
        """After an error aiokafka leaves its group until the error is collected, which Faust never does."""

        async def collect() -> KafkaError | None:
            try:
                self._ensure_consumer()._coordinator.check_errors()
            except KafkaError as error:
                return error
            return None

        return await self.call_thread(collect)


class BatchConsumer(driver.Consumer):
    logger = _faust_log
    handle: Handler
    _thread: _CommittedReader

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._uncommitted: dict[TP, int] = {}
        self._in_flight: asyncio.Task[None] | None = None

    def _new_consumer_thread(self) -> driver.AIOKafkaConsumerThread:
        return _CommittedReader(self, loop=self.loop, beacon=self.beacon)

    @faust.Service.task
    async def _rejoin_after_errors(self) -> None:
        while not self.should_stop:
            await self.sleep(1.0)
            if error := await self._thread.collect_group_error():
                log.warning("Joining the consumer group again after %r", error)

    async def _drain_messages(self, fetcher: Any) -> None:
        while not (self.should_stop or fetcher.should_stop):
            fetched, _ = await self._wait_next_records(timeout=1.0)
            if fetched:
                self._in_flight = asyncio.create_task(self._deliver(fetched))
                await asyncio.shield(self._in_flight)  # stopping cancels this loop, but not a batch
            else:
                await asyncio.sleep(0)

    async def _deliver(self, fetched: Mapping[TP, Sequence[ConsumerRecord]]) -> None:
        await self.handle([record for records in fetched.values() for record in records])
        self._uncommitted |= {partition: records[-1].offset + 1 for partition, records in fetched.items() if records}

    async def force_commit(self, topics: object = None, start_new_transaction: bool = True) -> bool:
        offsets, self._uncommitted = self._uncommitted, {}
        mine = {partition: offsets[partition] for partition in offsets.keys() & self.assignment()} if offsets else {}
        return bool(mine) and await self._commit(mine)

    async def wait_empty(self) -> None:
        """Finish the batch and commit. Faust calls this before it gives up partitions, and when it stops."""
        if self._in_flight:
            await asyncio.wait([self._in_flight])
        await self.maybe_wait_for_commit_to_finish()
        await self.commit()

    async def lag(self, ask_broker: bool, timeout: float) -> int:
        """How many records wait in this worker's partitions, by the broker's word now or as of the last fetch."""

        async def measure(consumer: AIOKafkaConsumer) -> int:
            # The limit is kept on the consumer's thread, where an abandoned call would hold up fetches and commits.
            async with asyncio.timeout(timeout):
                partitions = consumer.assignment()
                if ask_broker and partitions:
                    ends = await consumer.end_offsets(partitions)
                else:
                    ends = {partition: consumer.highwater(partition) or 0 for partition in partitions}
                return sum([max(0, end - await consumer.position(partition)) for partition, end in ends.items()])

        measuring = self._thread.call_thread(measure, self._thread._ensure_consumer())
        return int(await asyncio.wait_for(measuring, 2 * timeout))

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's own check watches streams, and there are none. `Health` does its job."""


class _IdempotentProducer(driver.Producer):
    logger = _faust_log

    def _settings_extra(self) -> Mapping[str, Any]:
        # Without this, a retry could put a conversation's events out of order.
        return {"acks": "all", "enable_idempotence": True}


class _Transport(driver.Transport):
    Consumer = BatchConsumer
    Producer = _IdempotentProducer


class BatchApp(faust.App):
    logger = _faust_log

    def _new_transport(self) -> TransportT:
        return _Transport(self.conf.broker_consumer, self)

    def _new_producer_transport(self) -> TransportT:
        return _Transport(self.conf.broker_producer, self)

    def _create_directories(self) -> None:
        """Only tables need them, and the working directory may be read-only."""
