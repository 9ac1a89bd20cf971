"""JSON Lines: one record to a line."""

import codecs
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import msgspec

from illocute.engine.inputs import Arrival, arrive
from illocute.events import Place
from illocute.messages import JSON_FAULTS, MAX_RECORD_BYTES
from illocute_stream.sources.documents import WRAPPERS
from illocute_stream.sources.records import SHAPES, Records
from illocute_stream.sources.source import Arrivals, Source

_BLANK = b"\xef\xbb\xbf \t\r\n"  # a byte-order mark counts as white space
_decoder = msgspec.json.Decoder(dict[str, Any] | list[dict[str, Any]])


def read_jsonl(file: IO[bytes], source: Source) -> Arrivals:
    """Yield each line as it arrives. One past the size limit is rejected without being held in memory."""
    name, records = source.name, Records(source)
    may_be_plain = not source.options.columns and source.options.format not in SHAPES
    lines = iter(partial(file.readline, MAX_RECORD_BYTES + 1), b"")
    for number, line in enumerate(lines, 1):
        if line.strip(_BLANK):
            # A message in our own spelling costs one typed decode. Only other lines are looked at again.
            arrival = arrive(line, Place(file=name, line=number))
            if (may_be_plain and isinstance(arrival, Arrival)) or (found := _decode(line, records)) is None:
                yield arrival
            else:
                for record in found:
                    yield from records.read(record, number)
        rest = line
        while len(rest) > MAX_RECORD_BYTES and not rest.endswith(b"\n"):
            rest = next(lines, b"")


def _decode(line: bytes, records: Records) -> list[object] | None:
    """The line's records, or None if it holds anything but JSON objects or lists of them."""
    if len(line) > MAX_RECORD_BYTES:
        return None
    try:
        values = _decoder.decode_lines(line.removeprefix(codecs.BOM_UTF8))  # several, where lines end in CR alone
    except JSON_FAULTS:
        return None
    objects = (one for value in values for one in (value if isinstance(value, list) else [value]))
    return [record for one in objects for record in _unwrap(one, records)] or None


def _unwrap(value: dict[str, object], records: Records) -> Iterator[object]:
    """A whole document can be on one line."""
    wrapped = [inner for name, inner in value.items() if name in WRAPPERS and isinstance(inner, dict | list)]
    if not wrapped or value.keys() & {"text", "messages", "event"} or records.names_conversation(value):
        yield value
        return
    for inner in wrapped:
        found = inner.get("list", [inner]) if isinstance(inner, dict) else inner
        yield from found if isinstance(found, list) else [inner]
