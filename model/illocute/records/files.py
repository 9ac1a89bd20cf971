"""Read a file of labels, in JSON Lines or a table. Its first fault stops the reading, as a lost row skews a result."""

import gzip
import re
import unicodedata
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

import msgspec

from illocute.errors import DataError
from illocute.records.fields import Fields
from illocute.records.tables import find_header, read_rows

Record = dict[str, Any]

_decode = msgspec.json.Decoder(Record).decode


@dataclass(frozen=True)
class Layout:
    """What a user can say about a file that it does not say itself."""

    columns: Mapping[str, str] = field(default_factory=dict)  # a field -> its column or key, or "" for none
    encoding: str = "utf-8"


def read_records(path: Path, fields: Fields, required: Collection[str], layout: Layout) -> Iterator[tuple[int, Record]]:
    """Each record's line and fields. An empty cell is `None`.

    Raises:
        DataError: with the place and the cause.
    """
    if unknown := layout.columns.keys() - fields.keys.keys():
        raise DataError(f"--column {min(unknown)!r}: the fields are {', '.join(fields.keys)}")
    wanted = [name for name in fields.keys if layout.columns.get(name, name in required)]
    is_empty = True
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding=layout.encoding) as file:
            for line, record in _records(path, (text.removeprefix("\ufeff") for text in file), fields, layout):
                if missing := next((name for name in wanted if name not in record), None):
                    raise fault_at(path, line, _missing(missing, layout))
                is_empty = False
                yield line, record
    except UnicodeError:
        raise DataError(f"{path} is not {layout.encoding.upper()}: name its encoding with --encoding") from None
    except (OSError, EOFError, LookupError, zlib.error) as error:
        raise DataError(f"cannot read {path}: {error}") from None
    if is_empty:
        raise DataError(f"{path} has no rows")


def fault_at(path: Path, line: int, cause: object) -> DataError:
    return DataError(f"{path}, line {line}: {cause}")


def spelled(value: Any) -> str:
    """A cell or a JSON value as text, so that the number 7 and "7" name the same thing."""
    if value is None or isinstance(value, str):
        return unicodedata.normalize("NFKC", value or "").strip()
    return msgspec.json.encode(value).decode()


class Spellings:
    """Notices one label typed in two ways, which would silently count as two."""

    def __init__(self, path: Path) -> None:
        self._path, self._first = path, dict[str, tuple[str, int]]()
        self._checked: set[str] = set()

    def check(self, label: str, line: int) -> None:
        if label not in self._checked:
            self._checked.add(label)
            plain = re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", label.casefold().removesuffix("."))
            other, at = self._first.setdefault(plain, (label, line))
            if other != label:
                cause = f"{label!r} is {other!r} on line {at}: spell one label alike, or name two apart"
                raise fault_at(self._path, line, cause)


def _missing(name: str, layout: Layout) -> str:
    if chosen := layout.columns.get(name):
        return f"there is no {chosen!r}, which --column names for `{name}`"
    unrelated = ", or give --column conversation_id= if the rows are unrelated" * (name == "conversation_id")
    return f"there is no `{name}`: name its column or key with --column {name}=NAME{unrelated}"


def _records(path: Path, lines: Iterator[str], fields: Fields, layout: Layout) -> Iterator[tuple[int, Record]]:
    opening = []
    for text in lines:
        opening.append(text)
        if text.strip():
            break
    else:
        return
    if text.lstrip().startswith("[") and ".json" in path.suffixes:
        raise DataError(f"{path} is one JSON array: save it as JSON Lines, with an object on each line")
    read = _objects if text.lstrip().startswith("{") or ".jsonl" in path.suffixes else _table
    yield from read(path, chain(opening, lines), fields, layout)


def _objects(path: Path, lines: Iterator[str], fields: Fields, layout: Layout) -> Iterator[tuple[int, Record]]:
    for line, text in enumerate(lines, 1):
        if text.strip():
            try:
                yield line, fields.pick(_decode(text), layout.columns)
            except (msgspec.DecodeError, RecursionError) as error:
                raise fault_at(path, line, error) from None


def _table(path: Path, lines: Iterator[str], fields: Fields, layout: Layout) -> Iterator[tuple[int, Record]]:
    lines, opening = tee(lines)
    header = find_header(opening, fields, layout.columns)
    del opening  # or `tee` would keep every line for it
    if header is None:
        name = fields.essential
        raise DataError(f"{path}: no header names a `{name}` column: name it with --column {name}=NAME")
    if fault := header.fault(layout.columns):
        raise fault_at(path, header.line, fault)
    columns = header.columns
    for line, cells, fault in read_rows(islice(lines, header.line, None), header):
        if fault:
            raise fault_at(path, line, fault)
        yield line, {name: cells[column] or None for name, column in columns.items()}
