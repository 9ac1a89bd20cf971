import secrets

import pytest

from illocute_stream.learner.snapshots import Snapshots
from illocute_stream.redis_connection import connect
from illocute_stream.settings import Settings
from tests.library.test_topic_learning import APIARY, about_bees
from tests.support.deployment import Deployment, illocute, json_lines
from tests.support.servers import Noida, broker_or
from tests.support.waiting import wait_for


@pytest.mark.parametrize("server", ["redis_server", "redis_cluster"])
def test_only_the_holder_of_the_lease_writes_and_only_over_what_it_read(model, request, server):
    client, namespace = connect(Settings(redis=request.getfixturevalue(server).url)), secrets.token_hex(4)
    first, second = (Snapshots(client, namespace, model.topics) for _ in range(2))
    start = first.latest()
    assert (first.hold_lease(60), second.hold_lease(60), first.hold_lease(60)) == (True, False, True)
    assert second.publish(start, model.topics, {0: 9}) is None
    published = first.publish(start, model.topics, {0: 5})

    first.hold_lease(0.01)  # and then it is paused
    wait_for(lambda: second.hold_lease(60), "the lease to run out")
    assert first.publish(published, model.topics, {0: 6}) is None
    assert second.publish(start, model.topics, {0: 7}) is None
    assert (second.latest().offsets, second.stamp()) == ({0: 5}, published.stamp)
    first.resign()
    assert not first.hold_lease(60)
    second.resign()
    assert first.hold_lease(60)


def test_workers_adopt_what_the_learner_publishes_and_a_standby_resumes_after_a_crash(bundled, redis_server, tmp_path):
    with (
        broker_or(Noida(tmp_path / "broker")) as broker,
        Deployment(broker, redis_server.url, tmp_path, learn_seconds=0.2, session_seconds=6) as deployment,
    ):
        worker, first = deployment.start_worker(), deployment.start_learner()
        snapshots = Snapshots(redis_server.client(), deployment.topics.namespace, bundled.topics)

        def teach(seed):
            messages = about_bees(30, seed)
            wanted = sum(snapshots.latest().offsets.values()) + len(messages)
            deployment.produce({"conversation_id": one.conversation_id, "text": one.text} for one in messages)
            wait_for(lambda: sum(snapshots.latest().offsets.values()) == wanted, lambda: f"a snapshot:\n{first.log}")
            return snapshots.latest().topics

        version = teach(seed=1).version
        standby = deployment.start_learner()
        wait_for(lambda: "Waiting for the lease" in standby.log, "the standby")
        assert "Learning" not in standby.log
        first.kill()
        topics = teach(seed=2)
        assert f"starting at version {version}" in standby.log
        # Each word was learned once: 240 messages of three, less a few that came before their word was admitted.
        columns = [topics.words.index(word) for word in APIARY]
        assert 500 < topics.word_weights[:, columns].sum() < 720 + 10 * (len(topics) / 10 + 3)

        wait_for(lambda: f"version {topics.version} of the topics" in worker.log, "the worker to adopt it")
        deployment.produce([{"conversation_id": "last", "text": "varroa in the beehive"}])
        wait_for(lambda: any(tag["conversation_id"] == "last" for tag in deployment.of_type("tag")), "the last tag")
        assert deployment.of_type("tag")[-1]["topic"]["version"] == topics.version
        assert standby.stop() == 0
        assert json_lines(deployment.run("topics", "--json").stdout)[0]["version"] >= topics.version


def test_the_bundled_topics_are_listed_by_share():
    rows = json_lines(illocute("topics", "--json", "--words", "3").stdout)
    shares = [row["share"] for row in rows]
    assert (shares, sum(shares)) == (sorted(shares, reverse=True), pytest.approx(1, abs=0.01))
    assert all(len(row["words"]) == 3 and row["version"] == 0 for row in rows)
