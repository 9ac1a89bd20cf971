"""Read any path: find its files, recognise each, and hand it to its reader."""

import io
import lzma
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

from msgspec.structs import replace

from illocute.engine.inputs import Arrival
from illocute.errors import InvalidMessageError
from illocute.messages import Message
from illocute_stream.sources.documents import read_json
from illocute_stream.sources.jsonl import read_jsonl
from illocute_stream.sources.mail import MAX_MAIL_BYTES, MailReader, read_maildir, read_mbox
from illocute_stream.sources.members import STANDARD_INPUT, ZIP_MAGIC, Member, Replay, members_of
from illocute_stream.sources.options import Format, ReadOptions
from illocute_stream.sources.recognition import SUFFIXES, is_text, read_head, recognise, suffix
from illocute_stream.sources.records import SLACK_DAY
from illocute_stream.sources.slack_export import LISTINGS, SlackExports, export_roots
from illocute_stream.sources.source import Arrivals, Source, arrivals, legible
from illocute_stream.sources.tables import read_table
from illocute_stream.sources.transcript import read_transcript
from illocute_stream.sources.webvtt import read_webvtt
from illocute_stream.sources.whatsapp import read_whatsapp

_BUFFER_BYTES = 2**16

_Plan = list[tuple[Member, Callable[[Member, Source], Arrivals]]]


class FileReader:
    """One for a run, since a thread goes on from one .eml file to the next."""

    def __init__(self, options: ReadOptions) -> None:
        self._options, self._mail, self._slack = options, MailReader(), SlackExports()
        self._readers: dict[Format, Callable[[io.BufferedReader, Source], Arrivals]] = {
            Format.JSONL: read_jsonl,
            Format.JSON: read_json,
            Format.CSV: read_table,
            Format.TSV: read_table,
            Format.TRANSCRIPT: read_transcript,
            Format.WEBVTT: read_webvtt,
            Format.WHATSAPP: read_whatsapp,
            Format.EML: self._read_eml,
            Format.MBOX: lambda file, source: read_mbox(file, source.name),
        }
        self._current: Member | None = None
        self._finished_bytes = self._total_bytes = 0

    @property
    def progress(self) -> float:
        """The share of the latest path that has been read."""
        current = self._current
        return min(1, (self._finished_bytes + (current.position if current else 0)) / max(self._total_bytes, 1))

    def read(self, path: Path) -> Arrivals:
        """What cannot be read is rejected, and the rest goes on."""
        whole = Source(legible(path), path.absolute(), self._options)
        read = _guarded(self._read_path(path, whole), whole)
        if first := next(read, None):
            yield first
            yield from read
        elif path != STANDARD_INPUT:
            whole.warn("it holds no message with words")

    def _read_path(self, path: Path, whole: Source) -> Arrivals:
        self._current, self._finished_bytes = None, 0
        is_maildir = self._options.format is Format.MAILDIR or all((path / part).is_dir() for part in ("cur", "new"))
        if is_maildir and path.is_dir() and self._options.format in (None, Format.MAILDIR):
            yield from read_maildir(path)
            return
        with members_of(path) as members:
            is_single = len(members) == 1 and members[0].name == whole.name
            plan: _Plan = [(members[0], self._read_file)] if is_single else self._plan(members, whole)
            if not plan:
                yield whole.reject("it holds no file in a known format")
            self._total_bytes = sum(member.size for member, _ in plan)
            for member, read in plan:
                self._current, source = member, Source(member.name, member.path, self._options)
                yield from _guarded(read(member, source), source)
                self._current, self._finished_bytes = None, self._finished_bytes + member.size

    def _plan(self, members: list[Member], whole: Source) -> _Plan:
        """Which files of a folder or an archive to read, and how."""
        roots, first, then, skipped = export_roots(members), _Plan(), _Plan(), 0
        for member in members:
            path = member.path
            if path.parent in roots and path.name in LISTINGS:
                first.append((member, self._read_slack_listing))
            elif path.parent.parent in roots and SLACK_DAY.fullmatch(path.name):
                then.append((member, self._read_slack_day))
            elif roots.intersection(path.parents):
                continue  # logs, canvases and uploads
            elif suffix(path.name) in SUFFIXES or (self._options.format and not path.suffix):
                then.append((member, self._read_file))
            else:
                skipped += 1
        if skipped and then:
            whole.warn(f"passed over {skipped:,} of its files, whose names do not end as a known format's do")
        return first + then

    def _read_file(self, member: Member, source: Source) -> Arrivals:
        with member.open() as stream:
            head = b"" if self._options.format in self._readers else read_head(stream)
            format_ = recognise(head, source)
            if format_ is None and member.name == "-" and is_text(head.decode(errors="replace")):
                format_ = Format.JSONL  # a live stream outlasts a bad start
            if format_ is None or format_ not in self._readers:
                yield source.reject(_why_unread(head, format_, source))
                return
            file: io.BufferedReader = io.BufferedReader(Replay(head, stream), _BUFFER_BYTES)
            read = self._readers[format_](file, source)
            yield from _separated(read, source) if self._options.separate else read

    def _read_eml(self, file: io.BufferedReader, source: Source) -> Arrivals:
        yield from arrivals(partial(self._mail.messages, file.read(MAX_MAIL_BYTES + 1)), source.at(1))

    def _read_slack_listing(self, member: Member, source: Source) -> Arrivals:
        with member.open() as stream:
            self._slack.read_listing(stream.read(), source)
        yield from ()

    def _read_slack_day(self, member: Member, source: Source) -> Arrivals:
        with member.open() as stream:
            yield from self._slack.read_day(stream.read(), source)


def _guarded(read: Arrivals, source: Source) -> Arrivals:
    try:
        yield from read
    except InvalidMessageError as error:
        yield source.reject(str(error))
    except UnicodeError:
        yield source.reject(source.wrong_encoding)
    except (OSError, EOFError, BadZipFile, zlib.error, lzma.LZMAError) as error:
        # Only the system's own words: a decompressor's may quote the file.
        cause = getattr(error, "strerror", None) or "the compressed data is damaged or cut short"
        yield source.reject(f"the file cannot be read to its end: {cause}")


def _why_unread(head: bytes, format_: Format | None, source: Source) -> str:
    if format_ is Format.MAILDIR:
        return "a Maildir is a folder, and this is a file"
    if head.startswith(ZIP_MAGIC):
        return "a zip archive is read only when it is named as a file"
    if not is_text(head.decode(source.options.encoding, "replace")):
        return source.wrong_encoding
    return "the format is not recognised: name it with --format"


def _separated(read: Arrivals, source: Source) -> Arrivals:
    def renamed(message: Message) -> list[Message]:
        return [replace(message, conversation_id=f"{message.conversation_id}@{source.label}")]

    for arrival in read:
        if isinstance(arrival, Arrival) and not arrival.conversation_id.endswith(source.label):
            yield from arrivals(partial(renamed, arrival.message), arrival.place)
        else:
            yield arrival
