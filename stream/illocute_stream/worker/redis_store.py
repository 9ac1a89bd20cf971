"""The `Store` on Redis.

A conversation is one hash. Conversations are dealt into a fixed number of shards, each under its own hash tag with its
own index of due times, so one script call changes both atomically on a cluster too. Each method is one round trip.
"""

import secrets
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from redis import Redis, RedisCluster

from illocute.engine.store import LEASE_SECONDS, Release, Saved, Write
from illocute.errors import NewerFormatError
from illocute_stream.redis_connection import reaching_redis

FORMAT = 1  # of the keys, their fields, and the receipts and outbox in them
SHARDS = 16
CLAIMS_PER_SHARD = 32

# In every script KEYS[1] is the shard's index, and each later key is a conversation.
_READ = """
local found = {}
for i = 2, #KEYS do found[i - 1] = redis.call('HMGET', KEYS[i], 'version', 'state', 'receipts', 'outbox') end
return found
"""
_SHARED = """
local function is_at(key, version) return (redis.call('HGET', key, 'version') or '') == version end
local function schedule(name, due)
    if due == '' then redis.call('ZREM', KEYS[1], name) else redis.call('ZADD', KEYS[1], due, name) end
end
"""
_WRITE = f"""{_SHARED}
local refused = {{}}
for i = 2, #KEYS do
    local name, replaces, due, expiry, version, state, receipts, outbox = unpack(ARGV, 8 * i - 15, 8 * i - 8)
    if is_at(KEYS[i], replaces) then
        redis.call('HSET', KEYS[i], 'version', version, 'state', state, 'receipts', receipts, 'outbox', outbox)
        redis.call('PEXPIRE', KEYS[i], expiry)
        schedule(name, due)
    else
        refused[#refused + 1] = name
    end
end
return refused
"""
_RELEASE = f"""{_SHARED}
for i = 2, #KEYS do
    local name, version, due = unpack(ARGV, 3 * i - 5, 3 * i - 3)
    if is_at(KEYS[i], version) then
        redis.call('HDEL', KEYS[i], 'outbox')
        schedule(name, due)
    end
end
"""
_CLAIM = """
local names = redis.call('ZRANGE', KEYS[1], '-inf', ARGV[1], 'BYSCORE', 'LIMIT', 0, ARGV[3])
for _, name in ipairs(names) do redis.call('ZADD', KEYS[1], ARGV[2], name) end
return names
"""


class Marker(NamedTuple):
    """Random bytes that stay the same until some part of the store is wiped."""

    value: bytes
    is_new: bool


class RedisStore:
    """Every method raises `UnavailableError` when Redis is away, and is then safe to call again."""

    def __init__(self, client: Redis | RedisCluster, namespace: str, expiry_seconds: float) -> None:
        self._client, self._expiry_ms = client, max(1, round(1000 * expiry_seconds))
        self._prefixes = [f"{namespace}:{{{shard}}}:" for shard in range(SHARDS)]

    def read(self, conversations: Collection[str]) -> dict[str, Saved]:
        replies = self._per_shard(_READ, dict.fromkeys(conversations, ()))
        return {
            name: Saved(*(field or b"" for field in fields))
            for names, reply in replies
            for name, fields in zip(names, reply, strict=True)
        }

    def write(self, writes: Mapping[str, Write]) -> set[str]:
        arguments = {
            name: (name, replaces, _score(due), self._expiry_ms, *saved)
            for name, (replaces, saved, due) in writes.items()
        }
        return {name.decode() for _, refused in self._per_shard(_WRITE, arguments) for name in refused}

    def release(self, releases: Mapping[str, Release]) -> None:
        self._per_shard(_RELEASE, {name: (name, version, _score(due)) for name, (version, due) in releases.items()})

    def claim_due(self, now: float) -> list[str]:
        arguments = (now, now + LEASE_SECONDS, CLAIMS_PER_SHARD)
        replies = self._execute(("EVAL", _CLAIM, 1, f"{prefix}due", *arguments) for prefix in self._prefixes)
        return [name.decode() for names in replies for name in names]

    def marker(self) -> Marker:
        """Read the store's marker, and put back any part that is missing. Raises `NewerFormatError`."""
        keys = [f"{prefix}marker" for prefix in self._prefixes]
        fresh = f"{FORMAT}:{secrets.token_hex(8)}"
        replies = self._execute([*(("SETNX", key, fresh) for key in keys), *(("GET", key) for key in keys)])
        values = [value or b"" for value in replies[SHARDS:]]
        if (found := max(int(value.partition(b":")[0] or 0) for value in values)) > FORMAT:
            raise NewerFormatError("the state in Redis", found, FORMAT)
        return Marker(b"".join(values), is_new=any(replies[:SHARDS]))

    def _per_shard(self, script: str, arguments: Mapping[str, Sequence[object]]) -> list[tuple[list[str], Any]]:
        shards = defaultdict(list)
        for name in arguments:
            shards[self._prefixes[zlib.crc32(name.encode()) % SHARDS]].append(name)
        # EVAL, and not EVALSHA: the scripts are short, and a restarted server then has nothing to be told.
        calls = (
            (
                *("EVAL", script, 1 + len(names), f"{prefix}due"),
                *(f"{prefix}conversation:{name}" for name in names),
                *(argument for name in names for argument in arguments[name]),
            )
            for prefix, names in shards.items()
        )
        return list(zip(shards.values(), self._execute(calls), strict=True))

    def _execute(self, commands: Iterable[tuple[object, ...]]) -> list[Any]:
        with reaching_redis(), self._client.pipeline(transaction=False) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)
            return list(pipeline.execute())


def _score(due: float | None) -> float | str:
    return "" if due is None else due
