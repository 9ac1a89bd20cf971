"""Read the files named on a command line, in batches."""

import queue
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from illocute.engine.inputs import BATCH_MESSAGES, Arrival, batched
from illocute.events import Rejected
from illocute_stream.errors import UsageError
from illocute_stream.sources.jsonl import read_jsonl

STANDARD_INPUT = Path("-")
_QUIET_SECONDS = 0.25

Batch = list[Arrival | Rejected]


def read_batches(paths: Sequence[Path]) -> Iterator[Batch]:
    """Yield the files' messages in order. While standard input is quiet, an empty batch comes now and then."""
    for path in paths:
        if path == STANDARD_INPUT:
            # Not sys.stdin itself, whose lock a blocked reader would hold while the interpreter exits.
            yield from _as_they_come(read_jsonl(open(sys.stdin.fileno(), "rb", closefd=False), "-"))  # noqa: SIM115
            continue
        try:
            with path.open("rb") as file:
                yield from batched(read_jsonl(file, str(path)))
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None


def _as_they_come(arrivals: Iterator[Arrival | Rejected]) -> Iterator[Batch]:
    """Batch whatever has arrived, and never wait for more."""
    waiting: queue.Queue[Arrival | Rejected | BaseException] = queue.Queue(BATCH_MESSAGES)

    def read() -> None:
        try:
            while True:
                waiting.put(next(arrivals))
        except Exception as ending:
            waiting.put(ending)

    threading.Thread(target=read, name="reader", daemon=True).start()
    while True:
        try:
            taken = [waiting.get(timeout=_QUIET_SECONDS)]
        except queue.Empty:
            yield []
            continue
        taken += [waiting.get() for _ in range(waiting.qsize())]
        yield from batched(item for item in taken if not isinstance(item, BaseException))
        if isinstance(taken[-1], StopIteration):
            return
        if isinstance(taken[-1], BaseException):
            raise taken[-1]
