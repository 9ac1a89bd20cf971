"""Unpack a raw mail into its headers, the body that a reader sees, and the mails attached to it."""

import base64
import binascii
import re
from dataclasses import dataclass, field
from email import errors, message_from_bytes
from email.message import Message as MimePart
from email.policy import Compat32
from typing import Any, NamedTuple, cast

from illocute.errors import InvalidMessageError
from illocute.messages import MAX_TEXT_BYTES
from illocute_stream.sources.mail.charsets import decode
from illocute_stream.sources.mail.markup import render
from illocute_stream.sources.mail.wrapping import unflow

MAX_MAIL_BYTES = 40 * 2**20  # 25 MB of attachments, the usual limit, in base64
MAX_LINES = 1_000_000
MAX_PARTS = 500
MAX_DEPTH = 16
MAX_HEADER_CHARS = 2**16
MAX_CONTENT_HEADER_CHARS = 2**12  # the time to read parameters grows with the square of their number
MAX_BODY_BYTES = 4 * MAX_TEXT_BYTES  # before markup is removed

_ENCODINGS = {"", "7bit", "7-bit", "8bit", "8-bit", "binary", "base64", "quoted-printable", "x-uuencode", "uuencode"}
_ENCRYPTED = {"multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"}
_MAILS = {"message/rfc822", "message/global"}
_NEWLINE = re.compile(r"\r\n?")
_META_CHARSET = re.compile(rb"<meta\s[^<>]{0,200}charset=[\"']?([\w-]+)", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]{3,}")
_LINK_OR_IMAGE = re.compile(r"<[^<>\s]*+>|\[(?:image|cid):[^\[\]]*+\]|https?://\S+")


class Passage(NamedTuple):
    text: str
    may_be_wrapped: bool


@dataclass
class Mail:
    headers: MimePart
    passages: list[Passage] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)
    attached: list["Mail"] = field(default_factory=list)

    def header(self, name: str) -> str:
        return str(self.headers.get(name, ""))


class _Verbatim(Compat32):
    """Leaves headers unparsed: the modern policy is many times slower, and hides bytes that it cannot decode."""

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        limit = MAX_CONTENT_HEADER_CHARS if name.lower().startswith("content-") else MAX_HEADER_CHARS
        if len(value) > limit:
            raise InvalidMessageError(f"a header is longer than {limit:,} characters")
        return name, value

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value.replace("\r", "").replace("\n", "").strip()


class _Part(MimePart):
    """Stops the parser as soon as it has met too many parts, or gone too deep."""

    unpacker: "_Unpacker"
    depth = 0

    def attach(self, payload: Any) -> None:
        self.unpacker.admit(payload, self.depth + 1)
        super().attach(payload)


def unpack(raw: bytes) -> Mail:
    """Raises `InvalidMessageError` with the cause, and none of the mail's content."""
    if len(raw) > MAX_MAIL_BYTES:
        raise InvalidMessageError(f"the mail is larger than {MAX_MAIL_BYTES:,} bytes")
    unpacker = _Unpacker()
    part = unpacker.parse(raw, depth=0)
    if not any(name in part for name in ("from", "to", "subject", "message-id")):
        raise InvalidMessageError("this is not a mail: it does not start with headers such as From and Subject")
    return unpacker.mail(part)


class _Unpacker:
    """Holds the allowances that a mail shares with all that is attached to it."""

    def __init__(self) -> None:
        self._parts = self._lines = self._body_bytes = 0

    def admit(self, part: _Part, depth: int) -> None:
        part.unpacker, part.depth = self, depth
        self._parts += 1
        if depth > MAX_DEPTH:
            raise InvalidMessageError(f"the mail's parts are nested more than {MAX_DEPTH} deep")
        if self._parts > MAX_PARTS:
            raise InvalidMessageError(f"the mail has more than {MAX_PARTS} parts")

    def parse(self, raw: bytes, depth: int) -> _Part:
        self._lines += raw.count(b"\n") + raw.count(b"\r") - raw.count(b"\r\n")
        if self._lines > MAX_LINES:
            raise InvalidMessageError(f"the mail has more than {MAX_LINES:,} lines")

        def new_part(**options: Any) -> _Part:
            part = _Part(**options)
            part.unpacker, part.depth = self, depth
            return part

        root = cast(_Part, message_from_bytes(raw.lstrip(b"\xef\xbb\xbf \t\r\n"), new_part, policy=_Verbatim()))
        self.admit(root, depth)
        return root

    def mail(self, part: _Part) -> Mail:
        mail = Mail(part)
        self._read(part, mail)
        return mail

    def _read(self, part: _Part, mail: Mail) -> None:
        kind = part.get_content_type()
        if kind in _ENCRYPTED:
            raise InvalidMessageError("the mail is encrypted, or wrapped in its S/MIME signature")
        if kind in _MAILS or (not part.is_multipart() and _parameter(part, "name", "filename").endswith(".eml")):
            mail.attached.append(self.mail(self._enclosed(part)))
        elif kind == "multipart/alternative":
            self._read_alternatives(_children(part), mail)
        elif kind.startswith("multipart/"):
            for child in _children(part):
                self._read(child, mail)
        elif kind in ("text/plain", "text/html") and part.get_content_disposition() != "attachment":
            self._read_text(part, mail)

    def _enclosed(self, part: _Part) -> _Part:
        if not part.is_multipart():
            return self.parse(_content(part), part.depth + 1)
        [inner] = _children(part)
        if _encoding(part) != "base64" or inner.keys():
            return inner
        # RFC 2046 forbids base64 here, so the parser took it for a mail with no headers.
        try:
            return self.parse(base64.b64decode(_content(inner)), inner.depth)
        except binascii.Error:
            raise InvalidMessageError("an attached mail's base64 is damaged") from None

    def _read_alternatives(self, parts: list[_Part], mail: Mail) -> None:
        """A reader is shown the last version. What only another version says is kept as unseen."""
        versions = list(map(self.mail, parts))
        if not versions:
            return
        shown = next((v for v in reversed(versions) if any(p.text.strip() for p in v.passages)), versions[-1])
        mail.passages += shown.passages
        known = set(_WORD.findall(" ".join([*(passage.text for passage in shown.passages), *shown.unseen]).casefold()))
        for version in versions:
            mail.unseen += version.unseen
            mail.attached += version.attached
            for passage in version.passages if version is not shown else ():
                lines = _LINK_OR_IMAGE.sub("", passage.text).split("\n")
                mail.unseen.append("\n".join(line for line in lines if set(_WORD.findall(line.casefold())) - known))

    def _read_text(self, part: _Part, mail: Mail) -> None:
        data, charset = _content(part), _parameter(part, "charset")
        self._body_bytes += len(data)
        if self._body_bytes > MAX_BODY_BYTES:
            raise InvalidMessageError(f"the mail's text and HTML are larger than {MAX_BODY_BYTES:,} bytes")
        is_html = part.get_content_subtype() == "html"
        if is_html and not charset and (declared := _META_CHARSET.search(data, 0, 2048)):
            charset = declared[1].decode()
        text = _NEWLINE.sub("\n", decode(data, charset, "the body"))
        if is_html:
            text, hidden = render(text)
            mail.unseen.append(hidden)
        elif _parameter(part, "format") == "flowed":
            text = unflow(text, delete_space=_parameter(part, "delsp") == "yes")
        # Gmail and mailing lists wrap hard even where they declare format=flowed.
        mail.passages.append(Passage(text, may_be_wrapped=not is_html))


def _children(part: _Part) -> list[_Part]:
    if not part.is_multipart():
        raise InvalidMessageError("a multipart body lacks the boundary between its parts")
    return cast(list[_Part], part.get_payload())


def _parameter(part: _Part, *names: str) -> str:
    try:
        values = (
            part.get_param(name, "", header) for header in ("content-type", "content-disposition") for name in names
        )
        value = next(filter(None, values), "")
    except (TypeError, ValueError):
        raise InvalidMessageError("a Content-Type or Content-Disposition header is damaged") from None
    return (value if isinstance(value, str) else value[2]).lower()


def _encoding(part: _Part) -> str:
    return str(part.get("content-transfer-encoding", "")).lower()


def _content(part: _Part) -> bytes:
    if _encoding(part) not in _ENCODINGS:
        raise InvalidMessageError(f"the body has the unknown transfer encoding {_encoding(part)[:40]!a}")
    data = cast(bytes | None, part.get_payload(decode=True))
    if any(isinstance(defect, errors.InvalidBase64LengthDefect) for defect in part.defects):
        raise InvalidMessageError("the body's base64 is damaged")
    return data or b""
