"""Messages in CSV and TSV."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, tee
from typing import IO, Any

import msgspec

from illocute.errors import InvalidMessageError
from illocute.events import Rejected
from illocute.messages import JSON_FAULTS
from illocute.records.fields import key
from illocute.records.tables import DELIMITERS, Header, find_header, read_rows
from illocute_stream.sources.fields import MESSAGE
from illocute_stream.sources.options import Format, ReadOptions
from illocute_stream.sources.source import Arrivals, Source
from illocute_stream.sources.times import Dated, with_times

_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
_BOOLEANS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)
_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?(?:\s?[ap]m)?", re.IGNORECASE)


def message_header(lines: Iterable[str], options: ReadOptions) -> Header | None:
    return find_header(lines, MESSAGE, options.columns, "\t" if options.format is Format.TSV else DELIMITERS)


def read_table(file: IO[bytes], source: Source) -> Arrivals:
    lines, opening = tee(source.lines(file))
    header = message_header(opening, source.options)
    del opening  # or `tee` would keep every line for it
    if header is None:
        yield source.reject("no header names a text column: name it with --column text=NAME")
    elif fault := header.fault(source.options.columns):
        yield Rejected.at(source.at(header.line), fault)
    else:
        if "conversation_id" not in header.fields.keys() | source.options.columns.keys():
            source.warn("read as one conversation, unless you name a column with --column conversation_id=NAME")
        yield from with_times(_entries(islice(lines, header.line, None), header, source), source)


def _entries(lines: Iterator[str], header: Header, source: Source) -> Iterator[Dated]:
    columns = header.columns
    keys = list(map(key, header.names))
    has_time_apart = "time" in keys and key(header.fields.get("timestamp", "")) == "date"
    position = 0
    for line, cells, fault in read_rows(lines, header):
        position += bool(cells)
        try:
            if fault:
                raise InvalidMessageError(fault)
            fields = {field: _value(field, cells[column]) for field, column in columns.items() if cells[column]}
        except InvalidMessageError as error:
            yield Dated(Rejected.at(source.at(line), str(error)))
            continue
        time = f"{fields.pop('timestamp', '')} {cells[keys.index('time')] if has_time_apart else ''}".strip()
        if fields.keys() & {"text", "final", "context"}:
            defaults = {
                "conversation_id": "" if "conversation_id" in columns else source.label,
                "text": "",
                "speaker": fields.get("role"),
                "id": f"{position}@{source.label}",
            }
            # A time with no date is a position in a call.
            yield Dated(source.arrive(line, **defaults | fields), "" if _TIME_OF_DAY.fullmatch(time) else time)


def _value(field: str, cell: str) -> Any:
    if field in ("final", "private"):
        if cell.lower() not in _BOOLEANS:
            raise InvalidMessageError(f"`{field}` is neither true nor false")
        return _BOOLEANS[cell.lower()]
    if field == "meta":
        try:
            return msgspec.json.decode(cell, type=dict[str, Any])
        except JSON_FAULTS:
            raise InvalidMessageError("`meta` is not a JSON object") from None
    return (cell,) if field == "context" else cell
