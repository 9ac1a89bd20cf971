"""The topics, and creating those that are missing."""

from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from kafka.errors import ClusterAuthorizationFailedError, TopicAlreadyExistsError, TopicAuthorizationFailedError

from illocute.messages import MAX_RECORD_BYTES
from illocute_stream.broker.client import client_config, reaching_kafka
from illocute_stream.settings import Settings

MAX_REQUEST_BYTES = MAX_RECORD_BYTES + 2**20

_EVENT_TOPICS = {"tag": "tags", "revision": "revisions", "alert": "alerts", "rejected": "rejected"}
_MESSAGES_CONFIG = {
    "retention.ms": str(72 * 3600 * 1000),  # short, since messages are raw text
    "max.message.bytes": str(MAX_REQUEST_BYTES),
    "message.timestamp.type": "LogAppendTime",  # receipts rely on record times, which a producer could set to anything
}


@dataclass(frozen=True)
class Topics:
    namespace: str

    @property
    def messages(self) -> str:
        return f"{self.namespace}.messages"

    @cached_property
    def events(self) -> dict[str, str]:
        """By event type."""
        return {kind: f"{self.namespace}.{name}" for kind, name in _EVENT_TOPICS.items()}

    @property
    def all(self) -> set[str]:
        return {self.messages, *self.events.values()}


def ensure_topics(settings: Settings, further: Iterable[str] = ()) -> Topics:
    """Create the missing topics, with the cluster's default replication. Existing ones are left as they are."""
    topics = Topics(settings.namespace)
    with reaching_kafka(settings), closing(KafkaAdminClient(**client_config(settings))) as admin:
        for name in sorted({*topics.all, *further} - set(admin.list_topics())):
            # Another command got there first, or this user may not see the topic and may have no need of it.
            with suppress(TopicAlreadyExistsError, TopicAuthorizationFailedError, ClusterAuthorizationFailedError):
                config = _MESSAGES_CONFIG if name == topics.messages else {}
                spec = {"num_partitions": settings.kafka_partitions, "configs": config}
                admin.create_topics({name: spec}, wait_for_metadata=True)
    return topics


def has_consumed_before(settings: Settings) -> bool:
    """Whether the workers' group has ever committed an offset."""
    topic = Topics(settings.namespace).messages
    config = client_config(settings) | {"group_id": settings.namespace, "enable_auto_commit": False}
    with reaching_kafka(settings), closing(KafkaConsumer(**config)) as consumer:
        numbers = consumer.partitions_for_topic(topic)
        return any(consumer.committed(TopicPartition(topic, number)) for number in numbers)
