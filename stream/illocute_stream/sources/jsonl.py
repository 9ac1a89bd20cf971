"""JSON Lines: one message to a line."""

from collections.abc import Iterator
from functools import partial
from typing import IO

from illocute.engine.inputs import Arrival, arrive
from illocute.events import Place, Rejected
from illocute.messages import MAX_RECORD_BYTES

_BLANK = b"\xef\xbb\xbf \t\r\n"  # a byte-order mark counts as white space


def read_jsonl(file: IO[bytes], name: str) -> Iterator[Arrival | Rejected]:
    """Yield each line as it arrives. One past the size limit is rejected without being held in memory."""
    lines = iter(partial(file.readline, MAX_RECORD_BYTES + 1), b"")
    for number, line in enumerate(lines, 1):
        if line.strip(_BLANK):
            yield arrive(line, Place(file=name, line=number))
        rest = line
        while len(rest) > MAX_RECORD_BYTES and not rest.endswith(b"\n"):
            rest = next(lines, b"")
