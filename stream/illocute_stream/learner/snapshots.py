"""The latest topic snapshot in Redis, and the lease that lets one learner write it."""

import secrets
from typing import NamedTuple, cast

import msgspec
from redis import Redis, RedisCluster

from illocute.topics.lda import TopicModel
from illocute_stream.redis_connection import reaching_redis

Offsets = dict[int, int]  # by partition of the tags topic: the first record not yet learned from

# KEYS are the lease and the snapshot. A learner that lost the lease while it was paused cannot write.
_HOLD = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""
_PUBLISH = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] or (redis.call('HGET', KEYS[2], 'stamp') or '') ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[2], 'stamp', ARGV[3], 'topics', ARGV[4], 'offsets', ARGV[5])
return 1
"""
_RESIGN = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


class Snapshot(NamedTuple):
    topics: TopicModel
    offsets: Offsets
    stamp: bytes  # random, since versions start again after Redis is wiped


class Snapshots:
    """Those that descend from one model's topics. Another model's have other ids, and are kept apart."""

    def __init__(self, client: Redis | RedisCluster, namespace: str, base: TopicModel) -> None:
        self._client, self._base, self._token = client, base, secrets.token_hex(8)
        self._lease, self._key = (f"{namespace}:{{topics}}:{name}:{base.digest()}" for name in ("lease", "snapshot"))

    def stamp(self) -> bytes:
        with reaching_redis():
            return cast(bytes | None, self._client.hget(self._key, "stamp")) or b""

    def latest(self) -> Snapshot:
        """The model's own topics until a snapshot is published. Raises `NewerFormatError`."""
        with reaching_redis():
            stamp, topics, offsets = cast(list[bytes], self._client.hmget(self._key, ["stamp", "topics", "offsets"]))
        if not stamp:
            return Snapshot(self._base, {}, b"")
        return Snapshot(TopicModel.from_bytes(topics), msgspec.json.decode(offsets, type=Offsets), stamp)

    def hold_lease(self, seconds: float) -> bool:
        """Take or renew the lease, and return whether this learner has it."""
        return self._run(_HOLD, round(1000 * seconds))

    def resign(self) -> None:
        self._run(_RESIGN)

    def publish(self, before: Snapshot, topics: TopicModel, offsets: Offsets) -> Snapshot | None:
        """Store topics and offsets together, unless the lease or the snapshot has passed to another learner."""
        after = Snapshot(topics, offsets, secrets.token_bytes(8))
        is_stored = self._run(_PUBLISH, before.stamp, after.stamp, topics.to_bytes(), msgspec.json.encode(offsets))
        return after if is_stored else None

    def _run(self, script: str, *arguments: bytes | int) -> bool:
        with reaching_redis():
            return bool(self._client.eval(script, 2, self._lease, self._key, self._token, *arguments))
