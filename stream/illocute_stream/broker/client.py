"""What every kafka-python client is given, and how its failures reach the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka.errors import KafkaError

from illocute_stream.errors import UnavailableError
from illocute_stream.settings import Settings, reveal


def client_config(settings: Settings) -> dict[str, Any]:
    protocol = "SSL" if settings.kafka_tls else "PLAINTEXT"
    return {
        "bootstrap_servers": settings.kafka_servers(),
        "bootstrap_timeout_ms": int(1000 * min(10, settings.patience_seconds)),
        "client_id": "illocute",
        "security_protocol": f"SASL_{protocol}" if settings.kafka_sasl_mechanism else protocol,
        "ssl_context": settings.kafka_tls_context(),
        "sasl_mechanism": settings.kafka_sasl_mechanism,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": reveal(settings.kafka_password),
    }


@contextmanager
def reaching_kafka(settings: Settings) -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        raise UnavailableError(f"Kafka at {','.join(settings.kafka_servers())}: {error}") from None
