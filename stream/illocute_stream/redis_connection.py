"""Connect to one Redis or a cluster, and check that it keeps what it is given."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from redis import Redis, RedisCluster
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, NoPermissionError, RedisClusterException, RedisError, ResponseError
from redis.retry import Retry

from illocute_stream.errors import UnavailableError, UsageError
from illocute_stream.settings import Settings, reveal

REQUIRED_CONFIG = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}

log = logging.getLogger(__name__)


@contextmanager
def reaching_redis() -> Iterator[None]:
    try:
        yield
    except (AuthenticationError, NoPermissionError) as error:
        raise UsageError(f"Redis refused access: {_cause(error)}") from None
    except (RedisError, RedisClusterException) as error:
        raise UnavailableError(f"Redis: {_cause(error)}") from None


def _cause(error: Exception) -> str:
    # A pipeline puts the failed command, arguments and all, in front of the cause.
    return str(error).rpartition("of pipeline caused error: ")[2]


def connect(settings: Settings) -> Redis | RedisCluster:
    """Raises `UsageError` for wrong settings, the server's included, or `UnavailableError`."""
    given = {
        "username": settings.redis_username,
        "password": reveal(settings.redis_password),
        "ssl_ca_certs": settings.redis_ca_file,
        "ssl_certfile": settings.redis_cert_file,
        "ssl_keyfile": settings.redis_key_file,
    }
    options: dict[str, Any] = {name: str(value) for name, value in given.items() if value}
    options |= {"socket_timeout": 10, "socket_connect_timeout": 5}
    url = settings.redis.get_secret_value()
    try:
        node = Redis.from_url(url, **options, retry=Retry(NoBackoff(), 1))
    except ValueError:
        raise UsageError("ILLOCUTE_REDIS is not a valid URL; a password goes in ILLOCUTE_REDIS_PASSWORD") from None
    with reaching_redis():
        client = RedisCluster.from_url(url, **options) if _is_clustered(node) else node
        if not settings.allow_lossy_redis:
            for server in _primaries(client):
                _check_durability(server)
    return client


def _is_clustered(node: Redis) -> bool:
    # HELLO is the one way to ask that every ACL user may use.
    hello = node.execute_command("HELLO")  # type: ignore[no-untyped-call]
    return b"cluster" in (hello.values() if isinstance(hello, dict) else hello)


def _primaries(client: Redis | RedisCluster) -> list[Redis]:
    if isinstance(client, Redis):
        return [client]
    return [client.get_redis_connection(node) for node in client.get_primaries()]  # type: ignore[no-untyped-call]


def _check_durability(server: Redis) -> None:
    try:
        config = {name: server.config_get(name).get(name) for name in REQUIRED_CONFIG}
    except ResponseError:
        # Hosted Redis hides CONFIG.
        log.warning("Redis does not show its settings. Make sure that it has %s", _spelled(REQUIRED_CONFIG))
        return
    if lacking := {name: value for name, value in REQUIRED_CONFIG.items() if config[name] != value}:
        raise UsageError(
            f"this Redis can lose state: set {_spelled(lacking)} (deploy/redis.conf has them), "
            "or accept that with --allow-lossy-redis"
        )


def _spelled(config: dict[str, str]) -> str:
    return ", ".join(f"`{name} {value}`" for name, value in config.items())
