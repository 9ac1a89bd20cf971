"""Run a broker, Redis, Prometheus and the Procfile on loopback until interrupted.

The broker is noida-db, a stand-in for Kafka.
"""

import argparse
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from itertools import count, filterfalse
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOST = "127.0.0.1"
# Each is the first free port from here on. A system's own Prometheus may have 9090.
PROMETHEUS_PORT, METRICS_PORT = 9190, 9464


def redis_command(port: int, folder: Path) -> list[str]:
    return ["redis-server", str(ROOT / "deploy/redis.conf"), "--bind", HOST, "--port", str(port), "--dir", str(folder)]


def broker_command(port: int, folder: Path) -> list[str]:
    # The binary itself, since its console script passes on no signals.
    program = str(files("noida_db") / "noida-db")
    return [program, "start", "--only", "kafka", "--host", HOST, "--kafka-port", str(port), "--data-dir", str(folder)]


def prometheus_command(port: int, folder: Path, jobs: Mapping[str, int], token: str | None, every: str) -> list[str]:
    """Write a configuration that has the deployment's rules and scrapes the port of each job."""
    access = {"authorization": {"credentials": token}} if token else {}
    config = {
        "global": {"scrape_interval": every, "evaluation_interval": every},
        "rule_files": [str(ROOT / "deploy/prometheus/rules/*.yml")],
        "scrape_configs": [
            {"job_name": job, "static_configs": [{"targets": [f"{HOST}:{target}"]}], **access}
            for job, target in jobs.items()
        ],
    }
    folder.mkdir(exist_ok=True)
    (folder / "config.yml").write_text(json.dumps(config, indent=2))
    paths = [f"--config.file={folder / 'config.yml'}", f"--storage.tsdb.path={folder / 'data'}"]
    return ["prometheus", *paths, f"--web.listen-address={HOST}:{port}"]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def first_free(port: int) -> int:
    return next(filterfalse(is_listening, count(port)))


@contextmanager
def running(command: Sequence[str], log: Path | None = None) -> Iterator[subprocess.Popen[bytes]]:
    """Run a process out of reach of Ctrl-C, so that the stack can be stopped in order."""
    with ExitStack() as stack:
        output = stack.enter_context(log.open("ab")) if log else None
        process = subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=output, start_new_session=True)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


@contextmanager
def serving(command: Sequence[str], port: int, log: Path) -> Iterator[None]:
    with running(command, log) as process:
        while not is_listening(port):
            if process.poll() is not None:
                sys.exit(f"{command[0]} did not start: see {log}")
            time.sleep(0.05)
        yield


def hash_key(folder: Path) -> str:
    path = folder / "hash-key"
    if not path.exists():
        path.write_text(secrets.token_hex(32))
    return path.read_text()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--web-port", type=int, default=8080, help="of the gateway and its console")
    parser.add_argument("--kafka-port", type=int, default=9092)
    parser.add_argument("--redis-port", type=int, default=6390, help="not 6379, where a system's own Redis may be")
    parser.add_argument("--data", type=Path, default=ROOT / ".stack", help="where state and logs are kept")
    options = parser.parse_args()
    for port in filter(is_listening, (options.web_port, options.kafka_port, options.redis_port)):
        sys.exit(f"Port {port} is in use. Stop what listens there, or see `{sys.argv[0]} --help` for other ports.")
    data = options.data.resolve()
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    prometheus_port, metrics_port = first_free(PROMETHEUS_PORT), first_free(METRICS_PORT)
    jobs = {"illocute": metrics_port, "illocute-gateway": options.web_port}
    prometheus = prometheus_command(prometheus_port, data / "prometheus", jobs, os.environ.get("ILLOCUTE_TOKEN"), "5s")
    os.environ |= {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PORT": str(options.web_port),  # honcho gives it to the Procfile's first process
        "ILLOCUTE_KAFKA": f"{HOST}:{options.kafka_port}",
        "ILLOCUTE_REDIS": f"redis://{HOST}:{options.redis_port}",
        "ILLOCUTE_HASH_KEY": hash_key(data),
        "ILLOCUTE_METRICS_PORT": str(metrics_port),
    }
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        serving(redis_command(options.redis_port, data), options.redis_port, data / "redis.log"),
        serving(broker_command(options.kafka_port, data / "broker"), options.kafka_port, data / "broker.log"),
        serving(prometheus, prometheus_port, data / "prometheus.log"),
        running(["honcho", "start"]) as procfile,
    ):
        print(f"Kafka is at {HOST}:{options.kafka_port}. Try `illocute send` and `illocute tail`.", flush=True)
        print(f"The console will be at http://{HOST}:{options.web_port}", flush=True)
        print(f"Prometheus is at http://{HOST}:{prometheus_port}", flush=True)
        return procfile.wait()
    return 0


if __name__ == "__main__":
    sys.exit(main())
