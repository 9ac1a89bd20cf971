import secrets

import pytest

from illocute.engine.store import MemoryStore
from illocute_stream.redis_connection import connect
from illocute_stream.settings import Settings
from illocute_stream.worker.redis_store import RedisStore


def store_on(server, expiry_seconds=3600):
    return RedisStore(connect(Settings(redis=server.url)), secrets.token_hex(4), expiry_seconds)


@pytest.fixture(params=["memory", "redis_server", "redis_cluster"])
def make_store(request):
    if request.param == "memory":
        return lambda expiry_seconds=3600: MemoryStore(expiry_seconds)
    return lambda expiry_seconds=3600: store_on(request.getfixturevalue(request.param), expiry_seconds)
