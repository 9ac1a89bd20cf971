"""Real servers on loopback."""

import ctypes
import os
import random
import shutil
import socket
import subprocess
from contextlib import suppress
from importlib.metadata import files

import redis
from deploy.stack import HOST, broker_command, is_listening, redis_command

from illocute_stream.broker.topics import Topics
from tests.support import mock_quirks
from tests.support.waiting import wait_for

_given_out = set()


def free_port():
    """One below the ephemeral range, so that no outgoing connection takes it while its server restarts."""
    while True:
        port = random.SystemRandom().randrange(10_000, 30_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind((HOST, port))
            if port not in _given_out:
                _given_out.add(port)
                return port


class Server:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self.command(), stdout=log, stderr=log)
        wait_for(lambda: is_listening(self.port), lambda: (self.folder / "log").read_text())

    def kill(self):
        self.process.kill()
        self.process.wait()


class RedisServer(Server):
    def __init__(self, folder, *arguments):
        super().__init__(folder)
        self.arguments, self.url = arguments, f"redis://{HOST}:{self.port}"

    def command(self):
        return [*redis_command(self.port, self.folder), *self.arguments]

    def client(self):
        return redis.Redis(HOST, self.port)

    def restart_empty(self):
        self.kill()
        shutil.rmtree(self.folder)
        self.start()


class RedisCluster:
    def __init__(self, folder):
        self.nodes = [
            RedisServer(folder / str(index), "--cluster-enabled", "yes", "--cluster-port", str(free_port()))
            for index in range(3)
        ]
        self.url = self.nodes[0].url

    def __enter__(self):
        for node in self.nodes:
            node.start()
        addresses = [f"{HOST}:{node.port}" for node in self.nodes]
        subprocess.run(
            ["redis-cli", "--cluster", "create", *addresses, "--cluster-yes"], check=True, capture_output=True
        )
        wait_for(
            lambda: all(node.client().cluster("info")["cluster_state"] == "ok" for node in self.nodes), "a cluster"
        )
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.kill()


class Broker:
    """A Kafka cluster that somebody else runs."""

    module = "illocute_stream"
    client_options = {}  # noqa: RUF012
    can_be_cut = False
    session_seconds = 6  # the least that Kafka allows by default

    def __init__(self, address):
        self.address = address

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def prepare(self, namespace):
        pass


class Noida(Server, Broker):
    """Creates topics and keeps everything, but never evicts a dead group member."""

    def command(self):
        return broker_command(self.port, self.folder)

    @property
    def address(self):
        return f"{HOST}:{self.port}"


class MockCluster(Broker):
    """librdkafka's mock broker. It runs consumer groups, but cannot create topics and keeps 5 MB a partition."""

    module = mock_quirks.__name__
    client_options = mock_quirks.CLIENT_OPTIONS
    can_be_cut = True
    session_seconds = 3

    def __init__(self, partitions=4):
        self._partitions = partitions

    def __enter__(self):
        path = next(file for file in files("confluent-kafka") if file.name.startswith("librdkafka"))
        self._library = library = ctypes.CDLL(str(path.locate()))
        library.rd_kafka_new.restype = library.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        self._handle = ctypes.c_void_p(library.rd_kafka_new(0, None, ctypes.create_string_buffer(512), 512))
        self._cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(self._handle, 1))
        library.rd_kafka_mock_group_initial_rebalance_delay_ms(self._cluster, 0)
        self.address = library.rd_kafka_mock_cluster_bootstraps(self._cluster).decode()
        return self

    def __exit__(self, *_):
        self._library.rd_kafka_mock_cluster_destroy(self._cluster)
        self._library.rd_kafka_destroy(self._handle)

    def prepare(self, namespace):
        for name in Topics(namespace).all:
            self._library.rd_kafka_mock_topic_create(self._cluster, name.encode(), self._partitions, 1)

    def cut(self):
        """Drop every connection, and refuse new ones."""
        self._library.rd_kafka_mock_broker_set_down(self._cluster, 1)

    def mend(self):
        self._library.rd_kafka_mock_broker_set_up(self._cluster, 1)


def broker_or(stand_in):
    address = os.environ.get("ILLOCUTE_TEST_KAFKA")
    return Broker(address) if address else stand_in
