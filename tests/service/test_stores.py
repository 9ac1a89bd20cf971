"""One contract for the memory store, one Redis and a Redis Cluster."""

import pytest

from illocute.engine.store import LEASE_SECONDS, Release, Saved, Write
from illocute.errors import NewerFormatError
from illocute_stream.worker.redis_store import SHARDS
from tests.service.conftest import store_on
from tests.support.waiting import wait_for

FIRST = Saved(b"v1", b"\x00\xffstate", b"receipts", b"outbox")
SECOND = Saved(b"v2", b"later")


@pytest.fixture
def store(make_store):
    return make_store()


def test_an_unknown_conversation_is_empty(store):
    assert store.read(["a"]) == {"a": Saved()}
    assert (store.read([]), store.write({}), store.release({}), store.claim_due(1e12)) == ({}, set(), None, [])


def test_what_is_written_is_read_whatever_the_name(store):
    names = ["{tag}", "}{", "due", "marker", "a b\r\nFLUSHALL", "会話", *map(str, range(300))]
    saved = {name: FIRST._replace(state=name.encode()) for name in names}
    assert store.write({name: Write(b"", entry, 5) for name, entry in saved.items()}) == set()
    assert store.read(names) == saved
    assert sorted(store.claim_due(5) + store.claim_due(5)) == sorted(names)


def test_a_write_over_a_version_that_has_moved_is_refused_alone(store):
    store.write({"a": Write(b"", FIRST, None), "b": Write(b"", FIRST, None)})
    writes = {"a": Write(b"", SECOND, 1), "b": Write(b"v1", SECOND, None), "c": Write(b"v1", SECOND, 1)}
    assert store.write(writes) == {"a", "c"}
    assert store.read("abc") == {"a": FIRST, "b": SECOND, "c": Saved()}
    assert store.claim_due(2) == []


def test_release_empties_the_outbox_of_its_own_version_only(store):
    store.write({"a": Write(b"", FIRST, 1), "b": Write(b"", FIRST, 1)})
    store.release({"a": Release(b"v1", None), "b": Release(b"v0", None), "c": Release(b"", None)})
    assert store.read("abc") == {"a": FIRST._replace(outbox=b""), "b": FIRST, "c": Saved()}
    assert store.claim_due(2) == ["b"]


def test_a_due_conversation_is_offered_once_and_again_when_the_lease_runs_out(store):
    store.write({"a": Write(b"", FIRST, 50)})
    store.write({"a": Write(b"v1", SECOND, 100.5)})
    offers = [store.claim_due(now) for now in (100.4, 100.5, 101, 100.5 + LEASE_SECONDS)]
    assert offers == [[], ["a"], [], ["a"]]


def test_a_conversation_expires(make_store):
    store = make_store(expiry_seconds=0.2)
    store.write({"a": Write(b"", FIRST, None)})
    wait_for(lambda: store.read("a") == {"a": Saved()}, "the expiry", seconds=10)
    assert store.write({"a": Write(b"v1", SECOND, None)}) == {"a"}


def test_a_cluster_shares_the_conversations_among_its_nodes(redis_cluster):
    before = [node.client().dbsize() for node in redis_cluster.nodes]
    store_on(redis_cluster).write({str(name): Write(b"", FIRST, None) for name in range(200)})
    assert all(node.client().dbsize() > size for node, size in zip(redis_cluster.nodes, before, strict=True))


def test_the_marker_changes_when_one_node_is_wiped(redis_cluster):
    store = store_on(redis_cluster)
    first, second = store.marker(), store.marker()
    redis_cluster.nodes[1].client().flushall()
    third = store.marker()
    assert (first.is_new, second.is_new, third.is_new) == (True, False, True)
    assert first.value == second.value != third.value


def test_keys_of_a_later_release_are_not_touched(redis_server):
    store = store_on(redis_server)
    redis_server.client().set(f"{store._prefixes[SHARDS - 1]}marker", "2:abc")
    with pytest.raises(NewerFormatError):
        store.marker()
