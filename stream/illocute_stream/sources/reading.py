"""Read the files named on a command line, in batches."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from illocute.engine.inputs import BATCH_MESSAGES, Arrival, batched
from illocute.events import Rejected
from illocute_stream.sources.files import FileReader
from illocute_stream.sources.members import STANDARD_INPUT
from illocute_stream.sources.options import ReadOptions

_QUIET_SECONDS = 0.25

Batch = list[Arrival | Rejected]


def read_batches(
    paths: Sequence[Path], options: ReadOptions | None = None, on_progress: Callable[[float], None] = lambda _: None
) -> Iterator[Batch]:
    """Yield the files' messages in order. While a pipe is quiet, an empty batch comes now and then.

    Args:
        on_progress: is told after each batch from a file what share of all the paths has been read.
    """
    reader = FileReader(options or ReadOptions())
    for done, path in enumerate(paths):
        if path == STANDARD_INPUT or not (path.is_file() or path.is_dir()):
            yield from _as_they_come(reader.read(path))
            continue
        for batch in batched(reader.read(path)):
            yield batch
            on_progress((done + reader.progress) / len(paths))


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
