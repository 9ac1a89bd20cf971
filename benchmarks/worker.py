"""Time one real worker as it catches up with a backlog: `python -m benchmarks.worker MESSAGES.jsonl[.gz]`."""

import argparse
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace
from tests.support.deployment import Deployment
from tests.support.servers import Noida, RedisServer, broker_or

from benchmarks.library import read_messages
from illocute import to_json

CONVERSATIONS = 1_000


def main(path: Path, backlog: int, seconds: float) -> None:
    sample = read_messages(path, 50_000)
    with (
        tempfile.TemporaryDirectory() as scratch,
        broker_or(Noida(Path(scratch, "broker"))) as broker,
        RedisServer(Path(scratch, "redis")) as redis,
    ):
        deployment = Deployment(broker, redis.url, Path(scratch))
        for start in range(0, backlog, 250_000):
            numbers = range(start, min(backlog, start + 250_000))
            messages = (
                replace(sample[n % len(sample)], conversation_id=str(n % CONVERSATIONS), id=str(n)) for n in numbers
            )
            deployment.run("send", "-", stdin=b"\n".join(map(to_json, messages))).check_returncode()

        worker = deployment.start_worker().wait_until_healthy()
        try:
            deadline, first = time.monotonic() + seconds, None
            print("utterances        lag   memory   worker CPU   Redis CPU")
            while time.monotonic() < deadline:
                time.sleep(seconds / 10)
                done, used = worker.metric("illocute_events_total", type="tag"), redis.client().info()
                now = (done, worker.metric("process_cpu_seconds_total"), used["used_cpu_sys"] + used["used_cpu_user"])
                first = first or now
                each = [
                    1e6 * (after - before) / max(1, done - first[0]) for after, before in zip(now, first, strict=True)
                ]
                lag, memory = map(worker.metric, ("illocute_consumer_lag_records", "process_resident_memory_bytes"))
                print(
                    f"{done:10,.0f} {lag:10,.0f} {memory / 2**20:5.0f} MB {each[1]:9.0f} µs {each[2]:8.0f} µs",
                    flush=True,
                )
                if not lag:
                    break
        finally:
            worker.stop()
        sizes = [redis.client().memory_usage(key) for key in redis.client().keys("*:conversation:*")]
        print(f"Redis holds {sum(sizes) / len(sizes):,.0f} bytes for each of {len(sizes):,} conversations")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--backlog", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=float, default=120)
    main(**vars(parser.parse_args()))
