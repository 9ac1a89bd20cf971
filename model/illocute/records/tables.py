"""CSV and TSV, as spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from illocute.records.fields import Fields, key

DELIMITERS = ",\t;|"
_HEADER_WITHIN_LINES = 30
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+")
_IDS = ("conversation_id", "id", "item", "dialog")

# Whoever takes a cell has the limit that matters, and refuses the one row.
csv.field_size_limit(2**31 - 1)


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    fields: Mapping[str, str]
    essential: str

    @property
    def columns(self) -> dict[str, int]:
        """Each field's position."""
        return {field: self.names.index(name) for field, name in self.fields.items()}

    def fault(self, columns: Mapping[str, str]) -> str | None:
        for field, name in columns.items():
            if name and field not in self.fields:
                return f"the header has no column {name!r}, which --column names for `{field}`"
        keys = list(map(key, self.names))
        for field, name in self.fields.items():
            if keys.count(key(name)) > 1:
                return f"the header has two columns for `{field}`: rename one"
        return None


class Row(NamedTuple):
    line: int  # its first
    cells: list[str]  # one for each of the header's names
    fault: str | None = None


def find_header(
    lines: Iterable[str], fields: Fields, columns: Mapping[str, str], delimiters: str = DELIMITERS
) -> Header | None:
    """The first line that names the essential field and another, so that titles are passed over, or else it alone."""
    lesser = None
    for number, line in enumerate(islice(lines, _HEADER_WITHIN_LINES), 1):
        candidates = []
        for delimiter in delimiters:
            with suppress(csv.Error):
                names = [name.strip() for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
                if fields.essential in (found := fields.find(names, columns)):
                    candidates.append(Header(number, delimiter, names, found, fields.essential))
        if header := max(candidates, key=lambda header: len(header.fields), default=None):
            if len(header.fields) > 1:
                return header
            lesser = lesser or header
    return lesser


def read_rows(lines: Iterator[str], header: Header) -> Iterator[Row]:
    """The rows in the lines after the header, but for empty ones and repeats of the header."""
    names = header.names
    essential = header.columns[header.essential]
    ids = {field: column for field, column in header.columns.items() if field in _IDS}
    width = max(number for number, name in enumerate(names, 1) if name)
    # In the last column, a delimiter that was not quoted would run on into the columns with no name.
    limit = width if essential == width - 1 else len(names)
    for row in _split(lines, header):
        cells = [cell.strip() for cell in row.cells]
        if row.fault:
            yield row
        elif not any(cells) or cells == names:
            continue
        elif len(cells) <= essential or any(cells[limit:]):
            yield Row(row.line, cells, f"the header has {width} cells, and this row {len(cells)}")
        else:
            cells += [""] * (len(names) - len(cells))
            rounded = next((field for field, column in ids.items() if _ROUNDED.fullmatch(cells[column])), None)
            yield Row(row.line, cells, rounded and f"a spreadsheet has rounded `{rounded}`: save that column as text")


def _split(lines: Iterator[str], header: Header) -> Iterator[Row]:
    taken, line = list[str](), header.line + 1

    def take() -> Iterator[str]:
        for text in lines:
            taken.append(text)
            yield text

    # Unless it is strict, a quote that is left open swallows the rows after it without a word.
    reader = csv.reader(take(), delimiter=header.delimiter, skipinitialspace=True, strict=True)
    while True:
        try:
            yield Row(line, next(reader))
        except StopIteration:
            return
        except csv.Error:
            if header.delimiter == "\t":  # TSV as IANA registers it has no quoting
                yield from (Row(number, text.split("\t")) for number, text in enumerate(taken, line))
            else:
                extent = f", so lines {line} to {line + len(taken) - 1} are not read" if len(taken) > 1 else ""
                yield Row(line, [], f"a quote is not closed, or not doubled{extent}")
        line += len(taken)
        taken.clear()
