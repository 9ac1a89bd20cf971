"""Put messages on the input topic."""

from collections.abc import Sequence
from typing import Any

from kafka import KafkaProducer

from illocute.events import to_json
from illocute.messages import Message
from illocute_stream.broker.client import client_config, reaching_kafka
from illocute_stream.broker.topics import MAX_REQUEST_BYTES, ensure_topics
from illocute_stream.settings import Settings


class Sender:
    """Keys each message by its conversation, which keeps a conversation in order."""

    def __init__(self, settings: Settings, **tuning: Any) -> None:
        self._settings, self.topic = settings, ensure_topics(settings).messages
        config = client_config(settings) | tuning
        with reaching_kafka(settings):
            self._producer = KafkaProducer(
                **config, enable_idempotence=True, max_request_size=MAX_REQUEST_BYTES, linger_ms=5
            )

    def send(self, messages: Sequence[Message]) -> None:
        """Return once the broker has them all.

        Raises:
            UnavailableError: some may not have arrived.
        """
        with reaching_kafka(self._settings):
            deliveries = [
                self._producer.send(self.topic, key=message.conversation_id.encode(), value=to_json(message))
                for message in messages
            ]
            for delivery in deliveries:
                delivery.get(timeout=self._settings.patience_seconds)

    def close(self) -> None:
        self._producer.close(timeout=5)
