"""Secured servers, and settings that are wrong."""

import asyncio
import ssl
import subprocess

import pytest
from faust.transport.drivers import aiokafka as driver
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from illocute.engine.store import Saved, Write
from illocute_stream.broker.client import client_config
from illocute_stream.errors import UnavailableError, UsageError
from illocute_stream.redis_connection import connect
from illocute_stream.settings import Settings
from illocute_stream.worker.app import build_app
from illocute_stream.worker.redis_store import RedisStore
from tests.support.deployment import illocute
from tests.support.servers import RedisServer, free_port

PASSWORD = "marmot-kettle-58"
# As docs/operations.md gives it.
ACL = "~illocute:* +eval +get +set +setnx +del +hget +hmget +hset +hdel +pexpire +zadd +zrem +zrange +config|get"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -keyout key.pem -out cert.pem"
    subprocess.run([*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=folder, check=True)
    return str(folder / "cert.pem"), str(folder / "key.pem")


@pytest.fixture(scope="module")
def secured(tmp_path_factory, certificate):
    (cert, key), port = certificate, free_port()
    arguments = f"--tls-port {port} --tls-cert-file {cert} --tls-key-file {key} --tls-ca-cert-file {cert}"
    users = f"--user default off --user tagger on >{PASSWORD} {ACL}"
    with RedisServer(tmp_path_factory.mktemp("secured"), *arguments.split(), *users.split()):
        yield {
            "redis": f"rediss://127.0.0.1:{port}",
            "redis_username": "tagger",
            "redis_password": PASSWORD,
            "redis_ca_file": cert,
            "redis_cert_file": cert,
            "redis_key_file": key,
        }


def test_the_store_works_over_mutual_tls_as_a_user_with_only_the_documented_rights(secured):
    store = RedisStore(connect(Settings(**secured)), "illocute", 60)
    store.write({"c": Write(b"", Saved(b"v", b"state", b"", b"events"), 1)})
    assert (store.marker().is_new, store.claim_due(2)) == (True, ["c"])
    store.release({"c": (b"v", None)})
    assert store.read("c")["c"] == Saved(b"v", b"state")


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"redis_password": PASSWORD + "x"}, UsageError, "refused access"),
        ({"redis_ca_file": None}, UnavailableError, "certificate verify failed"),
        ({"redis": f"rediss://tagger:{PASSWORD}/x@127.0.0.1"}, UsageError, "not a valid URL"),
    ],
)
def test_a_failure_to_connect_names_the_cause_and_no_credential(secured, change, error, cause):
    with pytest.raises(error, match=cause) as raised:
        connect(Settings(**secured | change))
    assert PASSWORD not in str(raised.value)


def test_a_redis_that_can_lose_state_is_refused_unless_allowed(tmp_path):
    with RedisServer(tmp_path, "--appendfsync", "everysec", "--maxmemory-policy", "allkeys-lru") as server:
        with pytest.raises(UsageError, match="`appendfsync always`, `maxmemory-policy noeviction`"):
            connect(Settings(redis=server.url))
        assert connect(Settings(redis=server.url, allow_lossy_redis=True)).ping()


def test_a_full_redis_is_an_outage_whose_error_holds_no_state(tmp_path):
    with RedisServer(tmp_path, "--maxmemory", "1") as server:
        store = RedisStore(connect(Settings(redis=server.url)), "n", 60)
        with pytest.raises(UnavailableError, match="maxmemory") as raised:
            store.write({"private-name": Write(b"", Saved(b"v", b"private state"), None)})
        assert "private" not in str(raised.value)


@pytest.mark.parametrize(
    ("tls", "mechanism", "protocol"),
    [
        (False, None, "PLAINTEXT"),
        (True, None, "SSL"),
        (False, "PLAIN", "SASL_PLAINTEXT"),
        (True, "SCRAM-SHA-256", "SASL_SSL"),
        (True, "SCRAM-SHA-512", "SASL_SSL"),
    ],
)
def test_kafka_settings_reach_both_clients(certificate, tls, mechanism, protocol):
    given = {"kafka": "127.0.0.1:1, kafka://127.0.0.1:2", "kafka_tls": tls}
    if tls:
        given |= {"kafka_ca_file": certificate[0], "kafka_cert_file": certificate[0], "kafka_key_file": certificate[1]}
    if mechanism:
        given |= {"kafka_sasl_mechanism": mechanism, "kafka_username": "tagger", "kafka_password": PASSWORD}
    settings = Settings(**given)

    async def faust_arguments():
        app = build_app(settings)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(driver.aiokafka, "AIOKafkaConsumer", lambda **arguments: type("Consumer", (), arguments))
            patch.setattr(driver.aiokafka, "AIOKafkaProducer", dict)
            return vars(app.consumer._thread._create_worker_consumer(app.transport)), app.producer._new_producer()

    consumer, producer = asyncio.run(faust_arguments())
    plain = client_config(settings)
    for client in (KafkaAdminClient, KafkaConsumer, KafkaProducer):
        assert plain.keys() <= client.DEFAULT_CONFIG.keys()
    for config in (plain, consumer, producer):
        assert (config["bootstrap_servers"], config["security_protocol"]) == (["127.0.0.1:1", "127.0.0.1:2"], protocol)
        sasl = tuple(config.get(f"sasl_{name}") for name in ("mechanism", "plain_username", "plain_password"))
        assert sasl == ((mechanism, "tagger", PASSWORD) if mechanism else (None, None, None))
        if tls:
            context = config["ssl_context"]
            assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)
            assert [ca["subject"] for ca in context.get_ca_certs()] == [((("commonName", "test"),),)]
    assert (consumer["_isolation_level"], producer["enable_idempotence"]) == ("read_committed", True)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"kafka": f"kafka://me:{PASSWORD}@host:9092"}, "ILLOCUTE_KAFKA: expected HOST:PORT"),
        ({"kafka_password": PASSWORD}, "SASL needs"),
        ({"redis": f"http://:{PASSWORD}@host"}, "must start with redis://"),
        ({"redis_ca_file": __file__}, "rediss://"),
        ({"kafka_ca_file": __file__}, "ILLOCUTE_KAFKA_TLS is not"),
        ({"kafka_key_file": __file__}, "without its _CERT_FILE"),
        ({"hash_key": PASSWORD[:8]}, "ILLOCUTE_HASH_KEY: .*16"),
        ({"redecode_every": 0}, "ILLOCUTE_REDECODE_EVERY"),
    ],
)
def test_a_wrong_setting_is_named_and_not_quoted(given, cause):
    with pytest.raises(UsageError, match=cause) as raised:
        Settings.read(**given)
    assert PASSWORD[:8] not in str(raised.value)


@pytest.mark.parametrize("command", [["send", "-"], ["tail"], ["worker"]], ids=lambda command: command[0])
def test_with_no_broker_a_command_fails_clearly_and_prints_no_credential(command):
    done = illocute(
        "--verbose",
        *command,
        kafka=f"127.0.0.1:{free_port()}",
        kafka_sasl_mechanism="PLAIN",
        kafka_username="tagger",
        kafka_password=PASSWORD,
        hash_key=PASSWORD,
        patience_seconds=1,
        metrics_port=0,
    )
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(b"illocute: Kafka at 127.0.0.1")
    assert PASSWORD.encode() not in done.stdout + done.stderr
