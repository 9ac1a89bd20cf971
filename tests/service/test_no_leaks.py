"""Plant secrets, then search every output topic, log and Redis key for them."""

from contextlib import closing

from kafka import KafkaConsumer

from illocute_stream.learner.snapshots import Snapshots
from tests.support.deployment import Deployment, json_lines
from tests.support.servers import Noida, RedisServer, broker_or
from tests.support.waiting import wait_for

SECRETS = {
    "password": "zinniaquartz",
    "code": "58204917",
    "card": "4012888888881881",
    "national_id": "536-90-4399",
    "api_key": "ghp_" + "k9Xm2" * 5,
    "private_key": "bm90IGEgcmVhbCBrZXk",
    "recovery_phrase": "orbit maple sudden canvas ripple hazard velvet tunnel anchor pigeon fabric lemon",
    "edited": "Gr4vel-Otter",
    "bad_record": "Plum7Saddle",
}
SCRIPT = [
    {"speaker": "eve", "text": "What is the verification code we sent you?"},
    {"speaker": "bo", "text": "one sec"},
    {"speaker": "bo", "text": "{code}"},
    {"speaker": "bo", "text": "my password is {password}", "meta": {"subject": "about {password}"}},
    {"speaker": "eve", "text": "so {password} and {code}, about the invoice"},
    {"speaker": "bo", "text": "see below", "context": ["--\nBo\n{card}\nSSN {national_id}"]},
    {"speaker": "bo", "text": "{api_key}\n-----BEGIN PRIVATE KEY-----\n{private_key}\n-----END PRIVATE KEY-----"},
    {"speaker": "bo", "text": "{recovery_phrase}"},
    {"speaker": "bo", "id": "m", "text": "nothing to see"},
    {"speaker": "bo", "id": "m", "text": "new password: {edited}"},
    {"speaker": "bo", "text": "password: {bad_record}", "timestamp": "{bad_record}"},
    {"speaker": "bo", "text": "bye", "final": True},
]


def planted(value):
    if isinstance(value, dict):
        return {key: planted(child) for key, child in value.items()}
    if isinstance(value, list):
        return list(map(planted, value))
    return value.format(**SECRETS) if isinstance(value, str) else value


def test_no_planted_secret_reaches_a_topic_a_log_or_redis(bundled, tmp_path):
    routed = f"pager-{tmp_path.stat().st_ino}"
    (tmp_path / "policy.toml").write_text(f'routes = [{{ topic = "{routed}", min_severity = "high" }}]')
    with (
        broker_or(Noida(tmp_path / "broker")) as broker,
        RedisServer(tmp_path / "redis") as redis,
        Deployment(broker, redis.url, tmp_path, policy=tmp_path / "policy.toml", learn_seconds=0.2) as deployment,
    ):
        worker, learner = deployment.start_worker(), deployment.start_learner()
        # One at a time, so that every state between is written; in enough conversations to make a topic word.
        for number, message in enumerate(planted(SCRIPT), 1):
            deployment.produce({"conversation_id": f"c{copy}", **message} for copy in range(6))
            wait_for(lambda n=number: len(deployment.events) >= 6 * n, lambda: worker.log)
        wait_for(lambda: sum(revision["final"] for revision in deployment.of_type("revision")) == 6, "the ends")
        snapshots = Snapshots(redis.client(), deployment.topics.namespace, bundled.topics)
        tags = worker.metric("illocute_events_total", type="tag")
        wait_for(lambda: sum(snapshots.latest().offsets.values()) >= tags, lambda: learner.log)

        high = [alert for alert in deployment.of_type("alert") if alert["severity"] == "high"]
        with closing(KafkaConsumer(routed, **deployment.client_options, auto_offset_reset="earliest")) as consumer:
            paged = [next(consumer).value for _ in high]
        assert {event["event_id"] for event in json_lines(b"\n".join(paged))} == {alert["event_id"] for alert in high}
        assert (len(high) >= 6, len(deployment.of_type("rejected"))) == (True, 6)

        # The append-only file holds every value that any key has ever had.
        places = {path.name: path.read_bytes() for path in (tmp_path / "redis").rglob("*.aof")}
        assert any(b"one sec" in content for content in places.values())
        places |= {"topics": b"".join(deployment.published + paged), "logs": (worker.log + learner.log).encode()}
        leaks = [
            (kind, place) for kind, secret in SECRETS.items() for place in places if secret.encode() in places[place]
        ]
        assert leaks == []
