"""Push traffic through real workers while things are killed, then have `verify.py` judge the events."""

import argparse
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

from tests.chaos import sabotage, verify
from tests.support.deployment import Deployment, illocute, json_lines
from tests.support.samples import traffic
from tests.support.servers import MockCluster, RedisServer, broker_or
from tests.support.waiting import wait_for

FAULTS = ("kill", "pause", "restart_redis", "cut_broker", "join", "kill")


class Chaos:
    """Two workers, and the ways to hurt them. A sleep here is the length of a fault."""

    def __init__(self, deployment, redis, chance, module):
        self.deployment, self.redis, self.chance, self.module = deployment, redis, chance, module
        self.workers = [deployment.start_worker(module) for _ in range(2)]

    def supervise(self):
        """Replace the workers that have exited, as a supervisor would."""
        self.workers = [
            worker if worker.process.poll() is None else self.deployment.start_worker(self.module)
            for worker in self.workers
        ]

    def wait_for(self, condition, what, seconds=180):
        return wait_for(lambda: self.supervise() or condition(), what, seconds)

    def kill(self):
        self.chance.choice(self.workers).kill()

    def pause(self):
        process = self.chance.choice(self.workers).process
        process.send_signal(signal.SIGSTOP)
        time.sleep(2.5 * self.deployment.broker.session_seconds)
        process.send_signal(signal.SIGCONT)

    def join(self):
        self.workers.append(self.deployment.start_worker(self.module))
        self.wait_for(lambda: self.workers[-1].health()[0] == 200, "a worker to join")
        self.workers.pop(0).stop()

    def restart_redis(self):
        self.redis.kill()
        time.sleep(self.chance.uniform(0.2, 2))
        self.redis.start()

    def cut_broker(self):
        self.deployment.broker.cut()
        time.sleep(self.chance.uniform(0.2, 2))
        self.deployment.broker.mend()


def records_for(messages, conversations, chance):
    """Traffic with some duplicates, edits and bad records among it."""
    for message in traffic(messages, conversations, chance.random()):
        yield json.dumps(message).encode(), message
        if not message.get("final") and (luck := chance.random()) < 0.02:
            again = message if luck < 0.01 else message | {"text": "sorry, I meant the other one"}
            yield json.dumps(again).encode(), again
        if chance.random() < 0.002:
            yield b'{"text": 1', b'{"text": 1'


def run(folder, messages, conversations, faults, seed, module=None):
    """Return the verifier's finished process."""
    chance = random.Random(seed)
    lines, records = zip(*records_for(messages, conversations, chance), strict=True)
    reference = illocute("tag", "-", stdin=b"\n".join(lines)).stdout
    wanted = [event["type"] for event in json_lines(reference) if event.get("final", True)]

    with (
        broker_or(MockCluster(partitions=12)) as broker,
        RedisServer(folder / "redis") as redis,
        Deployment(broker, redis.url, folder, idle_seconds=2) as deployment,
    ):
        kinds = list(islice(cycle(kind for kind in FAULTS if broker.can_be_cut or kind != "cut_broker"), faults))
        chance.shuffle(kinds)
        chaos, share = Chaos(deployment, redis, chance, module), -(-len(records) // faults)
        for number, kind in enumerate(kinds):
            chaos.wait_for(lambda: all(worker.health()[0] == 200 for worker in chaos.workers), "healthy workers")
            # Each fault strikes part of the way through a burst, while the workers are busy.
            goal = len(deployment.published) + chance.uniform(0.05, 0.4) * share
            deployment.produce(records[number * share : (number + 1) * share])
            chaos.wait_for(lambda goal=goal: len(deployment.published) >= goal, "the burst to begin")
            print(f"fault {number + 1}: {kind}, after {len(deployment.events):,} events", flush=True)
            getattr(chaos, kind)()

        def all_arrived():
            return sum(event.get("final", True) for event in list(deployment.events.values())) >= len(wanted)

        chaos.wait_for(lambda: not deployment.uncommitted(), "every record to be committed")
        with suppress(TimeoutError):  # the verifier says what is missing
            chaos.wait_for(all_arrived, "every event", seconds=30)
        chaos.wait_for(lambda: not any(map(redis.client().zcard, redis.client().keys("*:due"))), "the last re-decodes")
        (folder / "published.jsonl").write_bytes(b"\n".join(deployment.published))
    (folder / "reference.jsonl").write_bytes(reference)
    command = [sys.executable, verify.__file__, folder / "published.jsonl", folder / "reference.jsonl"]
    return subprocess.run(command, capture_output=True, text=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=50_000)
    parser.add_argument("--conversations", type=int, default=1_000)
    parser.add_argument("--faults", type=int, default=24)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sabotage", dest="module", action="store_const", const=sabotage.__name__)
    folder = Path(tempfile.mkdtemp(prefix="illocute-chaos-"))
    print(f"Logs and events are in {folder}", flush=True)
    verdict = run(folder, **vars(parser.parse_args()))
    print(verdict.stdout, verdict.stderr, sep="", end="")
    sys.exit(verdict.returncode)
