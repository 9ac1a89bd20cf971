"""Read the event topics without joining a group or committing anything."""

import logging
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain

import msgspec
from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from illocute.events import Event
from illocute.messages import JSON_FAULTS
from illocute_stream.broker.client import client_config, reaching_kafka
from illocute_stream.broker.topics import ensure_topics
from illocute_stream.settings import Settings

REMEMBERED_EVENTS = 100_000

log = logging.getLogger(__name__)
_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


def tail_events(settings: Settings, from_start: bool, follow: bool) -> Iterator[list[Event]]:
    """Yield events as they are fetched, without the repeats that a worker's restart can cause."""
    topics = ensure_topics(settings).events.values()
    seen: OrderedDict[str, None] = OrderedDict()
    config = client_config(settings) | {"auto_offset_reset": "earliest" if from_start else "latest"}
    with reaching_kafka(settings), closing(KafkaConsumer(**config, fetch_max_wait_ms=100)) as consumer:
        partitions = [
            TopicPartition(topic, index) for topic in topics for index in consumer.partitions_for_topic(topic)
        ]
        consumer.assign(partitions)
        ends = consumer.end_offsets(partitions)
        # Now and not during some poll, so that nothing published after the first yield is missed.
        for partition, end in () if from_start else ends.items():
            consumer.seek(partition, end)
        while follow or any(consumer.position(partition) < end for partition, end in ends.items()):
            events = []
            for event in decode_events(chain.from_iterable(consumer.poll(timeout_ms=500).values())):
                if event.event_id not in seen:
                    seen[event.event_id] = None
                    events.append(event)
                if len(seen) > REMEMBERED_EVENTS:
                    seen.popitem(last=False)
            yield events


def decode_events(records: Iterable[ConsumerRecord]) -> Iterator[Event]:
    for record in records:
        try:
            yield _decoder.decode(record.value or b"")
        except JSON_FAULTS:
            log.warning("%s, partition %d, offset %d is no event", record.topic, record.partition, record.offset)
