"""Find a corpus's files in a download. Archives are read in place, and nothing is extracted."""

import csv
import hashlib
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO, cast
from xml.etree import ElementTree

import msgspec

from illocute.errors import IllocuteError

MAX_FILE_BYTES = 256 << 20
MAX_UNPACKED_BYTES = 2 << 30
MAX_NESTING = 3  # DailyDialog has zips in a zip, which a mirror may pack once more

_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_UNREADABLE = (OSError, EOFError, RuntimeError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)
_MALFORMED = (LookupError, ValueError, SyntaxError, csv.Error, msgspec.DecodeError)  # XML raises SyntaxError

_Opener = Callable[[], IO[bytes]]


class CorpusError(IllocuteError):
    """A download is not the corpus asked for, is damaged or incomplete, or cannot be written out."""


@contextmanager
def reading(path: PurePath) -> Iterator[None]:
    """Blame a file for whatever goes wrong while it is read or parsed."""
    try:
        yield
    except _UNREADABLE as error:
        # tarfile goes on to list every compression that it tried.
        cause = str(error).partition(":\n")[0]
        raise CorpusError(f"cannot read {path}: {cause}") from None
    except _MALFORMED as error:
        cause = f"found no {error}" if isinstance(error, KeyError) else str(error)
        raise CorpusError(f"{path} is not in the corpus's format: {cause}") from None


@dataclass(frozen=True)
class File:
    """A file's bytes. Its path treats archives as folders. Parse it under `reading`."""

    path: PurePath
    data: bytes

    def lines(self) -> list[str]:
        # Bytes, because `str.splitlines` also breaks at separators that occur within utterances.
        return [line.decode() for line in self.data.splitlines() if line.strip()]

    def table(self, delimiter: str = ",") -> Iterator[dict[str, str]]:
        """Records by column name. A short one lacks its last keys, as some in SwDA lack their parse trees."""
        records = csv.reader(io.StringIO(self.data.decode(), newline=""), delimiter=delimiter)
        header = next(records, [])
        return (dict(zip(header, record, strict=False)) for record in records if record)

    def xml(self) -> ElementTree.Element:
        return ElementTree.fromstring(self.data)

    def zipped(self) -> IO[bytes]:
        """A stream for a library that will unpack the file, as a workbook's reader does, once its size is checked."""
        stream = io.BytesIO(self.data)
        _check_size(self.path, sum(size for _, size, _ in _zip_members(stream)), MAX_FILE_BYTES)
        return stream


class Source:
    """A folder, an archive or one file. Patterns are globs that match the end of a path, at any depth."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        with reading(self.path):
            if not path.exists():
                raise CorpusError(f"{self.path} does not exist")
            self.files = sorted(filter(Path.is_file, self.path.rglob("*"))) if path.is_dir() else [self.path]

    def find(self, pattern: str, *, required: bool = True) -> Iterator[File]:
        """The matching files, one at a time and in no set order. Of identical copies, only the first."""
        seen: dict[tuple[str, ...], tuple[PurePath, bytes]] = {}
        search = _Search(pattern)
        for path in self.files:
            for file in search.visit(path, cast(_Opener, partial(path.open, "rb")), 0):
                name = file.path.parts[-len(PurePath(pattern).parts) :]
                digest = hashlib.sha256(file.data).digest()
                if name not in seen:
                    seen[name] = file.path, digest
                    yield file
                elif seen[name][1] != digest:
                    raise CorpusError(f"{seen[name][0]} and {file.path} differ: give a source with only one of them")
        if required and not seen:
            raise self._missing(pattern)

    def one(self, *names: str) -> File:
        """The file that has the first of these names to occur."""
        for name in names:
            if files := list(self.find(name, required=False)):
                return files[0]
        raise self._missing(" or ".join(names))

    def by_name(self, pattern: str) -> Callable[[str], File]:
        """A look-up among the matching files, which are read in one pass because a tar has no index."""
        files = {file.path.name: file for file in self.find(pattern)}

        def named(name: str) -> File:
            if name not in files:
                raise self._missing(name)
            return files[name]

        return named

    def _missing(self, name: str) -> CorpusError:
        return CorpusError(f"found no {name} in {self.path}: it is another corpus, or an incomplete download")


class _Search:
    """One pass over a source, which keeps count of what its archives unpack to."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.unpacked = 0

    def visit(self, path: PurePath, opener: _Opener, depth: int) -> Iterator[File]:
        if path.name.startswith("._"):  # macOS packs such a twin beside each file
            return
        with reading(path):
            if path.match(self.pattern):
                yield File(path, _read(path, opener))
            elif path.name.lower().endswith(_ARCHIVES):
                if depth == MAX_NESTING:
                    raise CorpusError(f"{path}: archives are nested more than {MAX_NESTING} deep")
                # An inner archive goes to memory, since seeking in a compressed stream restarts it.
                with io.BytesIO(_read(path, opener)) if depth else opener() as stream:
                    for name, member in self._members(path, stream):
                        yield from self.visit(path / name.lstrip("/"), member, depth + 1)

    def _members(self, path: PurePath, stream: IO[bytes]) -> Iterator[tuple[str, _Opener]]:
        for name, size, opener in (_zip_members if path.suffix.lower() == ".zip" else _tar_members)(stream):
            self.unpacked += size
            _check_size(path, self.unpacked, MAX_UNPACKED_BYTES)
            yield name, opener


def _zip_members(stream: IO[bytes]) -> Iterator[tuple[str, int, _Opener]]:
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            # zipfile puts no bound on what the other methods inflate to.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("its compression is not Deflate, so unpack it first")
            if not member.is_dir():
                yield member.filename, member.file_size, partial(archive.open, member)


def _tar_members(stream: IO[bytes]) -> Iterator[tuple[str, int, _Opener]]:
    with tarfile.open(fileobj=stream) as archive:
        for member in archive:
            if member.isfile():
                yield member.name, member.size, cast(_Opener, partial(archive.extractfile, member))


def _read(path: PurePath, opener: _Opener) -> bytes:
    with opener() as stream:
        data = stream.read(MAX_FILE_BYTES + 1)
    _check_size(path, len(data), MAX_FILE_BYTES)
    return data


def _check_size(path: PurePath, size: int, limit: int) -> None:
    if size > limit:
        raise CorpusError(f"{path} holds more than the limit of {limit >> 20} MiB")
