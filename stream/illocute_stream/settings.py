"""Every command's settings: flags first, then `ILLOCUTE_*` variables, then these defaults."""

import re
import ssl
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, FilePath, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from illocute.engine.inputs import MAX_REDECODE_EVERY, Options
from illocute.security.policy import Policy
from illocute_stream.errors import UsageError

_SERVER = r"(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?"
Seconds = Annotated[float, Field(gt=0, le=1e9)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ILLOCUTE_", env_ignore_empty=True, frozen=True)

    model: Path | None = None
    policy: Path | None = None
    split: bool = True
    redecode_every: Annotated[int, Field(ge=1, le=MAX_REDECODE_EVERY)] = Options.redecode_every
    idle_seconds: Seconds = Options.idle_seconds
    expiry_seconds: Seconds = Options.expiry_seconds
    learn_seconds: Seconds = 60.0  # between updates of the topics
    hash_key: Annotated[SecretStr, Field(min_length=16)] | None = None

    # Names the topics, the consumer group and the Redis keys, so that deployments can share servers.
    namespace: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$")] = "illocute"

    kafka: str | None = None
    kafka_partitions: Annotated[int, Field(ge=1)] = 12  # of the topics that Illocute creates
    kafka_tls: bool = False
    kafka_ca_file: FilePath | None = None
    kafka_cert_file: FilePath | None = None
    kafka_key_file: FilePath | None = None
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None

    redis: SecretStr = SecretStr("redis://127.0.0.1:6379")  # a URL may hold a password
    redis_username: str | None = None
    redis_password: SecretStr | None = None
    redis_ca_file: FilePath | None = None
    redis_cert_file: FilePath | None = None
    redis_key_file: FilePath | None = None
    allow_lossy_redis: bool = False

    session_seconds: Annotated[float, Field(ge=1, le=300)] = 15.0  # before a silent worker's partitions move
    patience_seconds: Seconds = 120.0  # before a worker that makes no progress exits
    metrics_host: str = "127.0.0.1"
    metrics_port: Annotated[int, Field(ge=0, le=65535)] | None = None

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8080
    token: Annotated[SecretStr, Field(min_length=16)] | None = None
    slack_signing_secret: SecretStr | None = None
    chatwoot_secret: SecretStr | None = None
    max_body_bytes: Annotated[int, Field(ge=1024)] = 10 * 2**20
    max_conversations: Annotated[int, Field(ge=1)] = 10_000  # that `serve` holds in memory

    @field_validator("kafka")
    @classmethod
    def _plain_servers(cls, value: str | None) -> str | None:
        if value is None:
            return None
        servers = [server.strip().removeprefix("kafka://") for server in value.split(",")]
        if not all(re.fullmatch(_SERVER, server) for server in servers):
            raise ValueError("expected HOST:PORT, or several with commas between")
        return ",".join(servers)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sasl = (self.kafka_sasl_mechanism, self.kafka_username, self.kafka_password)
        if any(sasl) and not all(sasl):
            raise ValueError("SASL needs ILLOCUTE_KAFKA_SASL_MECHANISM, _USERNAME and _PASSWORD together")
        if (self.kafka_ca_file or self.kafka_cert_file) and not self.kafka_tls:
            raise ValueError("Kafka certificates are set, but ILLOCUTE_KAFKA_TLS is not")
        if (self.kafka_key_file and not self.kafka_cert_file) or (self.redis_key_file and not self.redis_cert_file):
            raise ValueError("a _KEY_FILE is set without its _CERT_FILE")
        scheme = self.redis.get_secret_value().partition("://")[0]
        if scheme not in ("redis", "rediss", "unix"):
            raise ValueError("ILLOCUTE_REDIS must start with redis://, rediss:// or unix://")
        if (self.redis_ca_file or self.redis_cert_file) and scheme != "rediss":
            raise ValueError("Redis certificates are set, but ILLOCUTE_REDIS does not start with rediss://")
        if self.idle_seconds >= self.expiry_seconds:
            raise ValueError("ILLOCUTE_IDLE_SECONDS must be less than ILLOCUTE_EXPIRY_SECONDS")
        return self

    @classmethod
    def read(cls, **flags: Any) -> Self:
        """Take the flags that were given, and the environment for the rest."""
        try:
            return cls(**{name: value for name, value in flags.items() if value is not None})
        except ValidationError as error:
            # Pydantic's own message quotes the values.
            faults = (
                "".join(f"ILLOCUTE_{str(name).upper()}: " for name in fault["loc"][:1])
                + fault["msg"].removeprefix("Value error, ")
                for fault in error.errors()
            )
            raise UsageError("; ".join(faults)) from None

    def options(self) -> Options:
        policy = Policy.load(self.policy) if self.policy else Policy()
        options = Options(self.split, self.redecode_every, self.idle_seconds, self.expiry_seconds, policy)
        return replace(options, hash_key=self.hash_key.get_secret_value().encode()) if self.hash_key else options

    def kafka_servers(self) -> list[str]:
        return (self.kafka or "127.0.0.1:9092").split(",")

    def kafka_tls_context(self) -> ssl.SSLContext | None:
        if not self.kafka_tls:
            return None
        try:
            context = ssl.create_default_context(cafile=self.kafka_ca_file)
            if self.kafka_cert_file:
                context.load_cert_chain(self.kafka_cert_file, self.kafka_key_file)
        except OSError as error:
            raise UsageError(f"cannot read Kafka's certificates: {error}") from None
        return context


def reveal(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None
