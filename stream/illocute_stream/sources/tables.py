"""CSV and TSV, as spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice, tee
from typing import IO, Any, NamedTuple

import msgspec

from illocute.errors import InvalidMessageError
from illocute.events import Rejected
from illocute_stream.sources.fields import find_fields, key
from illocute_stream.sources.options import Format, ReadOptions
from illocute_stream.sources.source import Arrivals, Source
from illocute_stream.sources.times import Dated, with_times

_HEADER_WITHIN_LINES = 30
_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
_BOOLEANS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")
_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?(?:\s?[ap]m)?", re.IGNORECASE)

# `Message` has the limit that matters, and rejects the one row.
csv.field_size_limit(2**31 - 1)


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    fields: Mapping[str, str]


def find_header(lines: Iterable[str], options: ReadOptions) -> Header | None:
    """The first line that names the text and another field, so that titles are passed over, or else the text alone."""
    delimiters, lesser = "\t" if options.format is Format.TSV else ",\t;|", None
    for number, line in enumerate(islice(lines, _HEADER_WITHIN_LINES), 1):
        candidates = []
        for delimiter in delimiters:
            with suppress(csv.Error):
                names = [name.strip() for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
                if "text" in (fields := find_fields(names, options.columns)):
                    candidates.append(Header(number, delimiter, names, fields))
        if header := max(candidates, key=lambda header: len(header.fields), default=None):
            if len(header.fields) > 1:
                return header
            lesser = lesser or header
    return lesser


def read_table(file: IO[bytes], source: Source) -> Arrivals:
    lines, opening = tee(source.lines(file))
    header = find_header(opening, source.options)
    del opening  # or `tee` would keep every line for it
    if header is None:
        yield source.reject("no header names a text column: name it with --column text=NAME")
    elif fault := _fault(header, source.options):
        yield Rejected.at(source.at(header.line), fault)
    else:
        if "conversation_id" not in header.fields.keys() | source.options.columns.keys():
            source.warn("read as one conversation, unless you name a column with --column conversation_id=NAME")
        yield from with_times(_entries(islice(lines, header.line, None), header, source), source)


def _fault(header: Header, options: ReadOptions) -> str | None:
    for field, name in options.columns.items():
        if name and field not in header.fields:
            return f"the header has no column {name!r}, which --column names for `{field}`"
    keys = list(map(key, header.names))
    for field, name in header.fields.items():
        if keys.count(key(name)) > 1:
            return f"the header has two columns for `{field}`: rename one"
    return None


def _entries(lines: Iterator[str], header: Header, source: Source) -> Iterator[Dated]:
    columns = {field: header.names.index(name) for field, name in header.fields.items()}
    keys = list(map(key, header.names))
    has_time_apart = "time" in keys and key(header.fields.get("timestamp", "")) == "date"
    width = max(number for number, name in enumerate(header.names, 1) if name)
    position = 0
    for line, row in _rows(lines, header):
        try:
            if isinstance(row, InvalidMessageError):
                raise row
            cells = [cell.strip() for cell in row]
            if not any(cells) or cells == header.names:
                continue
            position += 1
            if len(cells) <= columns["text"] or any(cells[len(header.names) :]) or _spills(cells, width, columns):
                raise InvalidMessageError(f"the header has {width} cells, and this row {len(cells)}")
            cells += [""] * (len(header.names) - len(cells))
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


def _spills(cells: list[str], width: int, columns: Mapping[str, int]) -> bool:
    """Whether a last column of text runs on, at a delimiter that was not quoted, into columns with no name."""
    return columns["text"] == width - 1 and any(cells[width:])


def _rows(lines: Iterator[str], header: Header) -> Iterator[tuple[int, list[str] | InvalidMessageError]]:
    """Each row with its first line."""
    taken, line = list[str](), header.line + 1

    def take() -> Iterator[str]:
        for text in lines:
            taken.append(text)
            yield text

    # Unless it is strict, a quote that is left open swallows the rows after it without a word.
    reader = csv.reader(take(), delimiter=header.delimiter, skipinitialspace=True, strict=True)
    while True:
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error:
            if header.delimiter == "\t":  # TSV as IANA registers it has no quoting
                yield from enumerate((text.split("\t") for text in taken), line)
            else:
                extent = f", so lines {line} to {line + len(taken) - 1} are not read" if len(taken) > 1 else ""
                yield line, InvalidMessageError(f"a quote is not closed, or not doubled{extent}")
        line += len(taken)
        taken.clear()


def _value(field: str, cell: str) -> Any:
    if field in ("final", "private"):
        if cell.lower() not in _BOOLEANS:
            raise InvalidMessageError(f"`{field}` is neither true nor false")
        return _BOOLEANS[cell.lower()]
    if field in ("conversation_id", "id") and _ROUNDED.fullmatch(cell):
        raise InvalidMessageError(f"a spreadsheet has rounded `{field}`: save that column as text")
    if field == "meta":
        try:
            return msgspec.json.decode(cell, type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise InvalidMessageError("`meta` is not a JSON object") from None
    return (cell,) if field == "context" else cell
