"""The files that a path stands for: itself, those of a folder, or those of a zip archive."""

import gzip
import io
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any
from zipfile import ZipFile, ZipInfo

from illocute_stream.sources.source import legible

STANDARD_INPUT = Path("-")
ZIP_MAGIC = b"PK\x03\x04"
_GZIP_MAGIC = b"\x1f\x8b"


class Replay(io.RawIOBase):
    """A stream with the bytes that were read from it put back, which works on a pipe too."""

    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head, self._rest, self.position = io.BytesIO(head), rest, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read1(len(buffer))
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


@dataclass
class Member:
    name: str
    path: PurePath
    size: int
    opener: Callable[[], Any]
    _raw: Replay | None = None

    @property
    def position(self) -> int:
        """How many of its `size` bytes have been read."""
        return self._raw.position if self._raw else 0

    @contextmanager
    def open(self) -> Iterator[io.BufferedIOBase]:
        """Open it, through gzip if it is compressed."""
        with self.opener() as file:
            magic = file.read(len(_GZIP_MAGIC))
            self._raw = Replay(magic, file)
            stream = io.BufferedReader(self._raw)
            yield gzip.GzipFile(fileobj=stream) if magic == _GZIP_MAGIC else stream


@contextmanager
def members_of(path: Path) -> Iterator[list[Member]]:
    """In the order of their names, and without hidden files."""
    if path == STANDARD_INPUT:
        # Not sys.stdin itself, whose lock a blocked reader would hold while the interpreter exits.
        yield [Member("-", _unrepeatable("stdin"), 0, partial(open, sys.stdin.fileno(), "rb", closefd=False))]
    elif path.is_dir():
        files = (file for file in sorted(path.rglob("*")) if _is_shown(file.relative_to(path)) and file.is_file())
        yield [_file(file, path.resolve() / file.relative_to(path)) for file in files]
    elif not path.is_file():
        yield [_file(path, _unrepeatable(path.name))]
    elif _is_zip(path):
        with ZipFile(path) as archive:
            entries = sorted(archive.infolist(), key=lambda entry: entry.filename)
            shown = (entry for entry in entries if _is_shown(PurePath(entry.filename)) and not entry.is_dir())
            yield [_entry(path, archive, entry) for entry in shown]
    else:
        yield [_file(path, path.resolve())]


def _file(path: Path, identity: PurePath) -> Member:
    return Member(legible(path), identity, path.stat().st_size, partial(path.open, "rb"))


def _entry(path: Path, archive: ZipFile, entry: ZipInfo) -> Member:
    def open_entry() -> IO[bytes]:
        try:
            return archive.open(entry)
        except RuntimeError:
            raise OSError(0, "it is encrypted, or compressed in an unknown way") from None

    inner = entry.filename.lstrip("/")
    return Member(legible(path / inner), path.resolve() / inner, entry.file_size, open_entry)


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(ZIP_MAGIC)) == ZIP_MAGIC


def _is_shown(path: PurePath) -> bool:
    return not any(part.startswith((".", "__MACOSX")) for part in path.parts)


def _unrepeatable(name: str) -> PurePath:
    """What comes through a pipe has nothing to do with what came through it before."""
    return PurePath(secrets.token_hex(8), name)
