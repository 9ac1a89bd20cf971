"""Who wrote a mail, when, and in answer to what."""

import re
from datetime import UTC, datetime
from email.errors import HeaderParseError
from email.header import decode_header
from email.utils import parsedate_to_datetime

from illocute.errors import InvalidMessageError
from illocute_stream.sources.mail.charsets import decode

_ID = re.compile(r"<([^<>]{1,900})>")
_ADDRESS = re.compile(r"(?<![\w.+%'=&-])\w[\w.+%'=&-]{0,127}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}")
# A display name may be made to look like an address, so the real one is sought outside quotes and comments.
_DISPLAYED = re.compile(r'"(?:[^"\\]|\\.){0,300}+"|\([^()]*+\)')
_BRACKETED = re.compile(r"<[^<>]*+>|\[mailto:[^\[\]]*+\]")
_ENCODED_WORDS = re.compile(r"((?:=\?[^?\s]++\?[bq]\?[^?]*+\?=(?:\s++(?==\?))?)++)", re.IGNORECASE)


def header_text(value: str, name: str) -> str:
    """Decode a header, which may mix raw UTF-8 (RFC 6532) with encoded words (RFC 2047)."""
    what = f"the {name} header"
    pieces = _ENCODED_WORDS.split(decode(value.encode(errors="surrogateescape"), None, what))
    try:
        pieces[1::2] = (
            "".join(decode(word, charset and charset.partition("*")[0], what) for word, charset in decode_header(words))
            for words in pieces[1::2]
        )
    except (HeaderParseError, AttributeError):
        raise InvalidMessageError(f"{what} has a damaged encoded word") from None
    return " ".join("".join(pieces).split())


def address(value: str) -> str | None:
    """Find the address in a From header, or in a mail program's rendering of one.

    >>> address('"boss@example.com" <Eve@example.net>'), address("Wren, Tobias [mailto:tw@example.com]")
    ('eve@example.net', 'tw@example.com')
    """
    bare = _DISPLAYED.sub(" ", value)
    found = next(filter(None, map(_ADDRESS.search, [*_BRACKETED.findall(bare)[::-1], bare])), None)
    return found[0].lower() if found else None


def author(value: str) -> str | None:
    """The address or, as Outlook shows none for colleagues, the name."""
    return address(value) or value.strip("\"'* ")[:200] or None


def message_ids(value: str) -> list[str]:
    """Read the ids of Message-ID, In-Reply-To or References, with or without their angle brackets."""
    value = value.encode(errors="surrogateescape").decode("ascii", "backslashreplace")
    ids = _ID.findall(value) or [word[:900] for word in value.split() if "@" in word or word == value]
    return [unfolded for found in ids if (unfolded := "".join(found.split()))]


def sent_at(value: str) -> datetime | None:
    """Read a Date header. No label depends on it, so a mail with a bad one is kept, with no time."""
    try:
        moment = datetime.fromisoformat(value) if value[4:5] == "-" else parsedate_to_datetime(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
