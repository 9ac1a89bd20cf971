"""Read a raw mail as a letter: its place in a thread, and what each of its authors says."""

import hashlib
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from illocute.errors import InvalidMessageError
from illocute.messages import MAX_TEXT_BYTES
from illocute_stream.sources.mail.headers import address, author, header_text, message_ids, sent_at
from illocute_stream.sources.mail.mime import MAX_DEPTH, MAX_PARTS, Mail, Passage, unpack
from illocute_stream.sources.mail.quoting import Forwarded, Own, Purpose, divide, without_marks
from illocute_stream.sources.mail.signatures import cut_signature
from illocute_stream.sources.mail.subjects import Subject
from illocute_stream.sources.mail.wrapping import unwrap

MAX_BODY_LINES = 50_000
_NEAREST_ANCESTORS = 20
_NAMELESS = "unknown"  # stands for a forwarder with no name, so that a forward is always marked as one


class Voice(NamedTuple):
    """One author's share of a mail."""

    speaker: str | None
    forwarded_by: str | None
    subject: Subject
    headline: str | None  # the subject, where it is something said
    text: str
    context: list[str]


class Letter(NamedTuple):
    id: str | None
    lineage: list[str]  # its ancestors' ids, oldest first, then its own
    sent_at: datetime | None
    voices: list[Voice]  # the sender's comes first

    @property
    def size(self) -> int:
        return sum(map(len, self.lineage)) + sum(len(v.text) + sum(map(len, v.context)) for v in self.voices)


class _Source(NamedTuple):
    """A mail, whether it came with real headers or was pasted into another."""

    speaker: str | None
    subject: Subject
    has_parent: bool
    passages: list[Passage]
    unseen: list[str]
    attached: list[Mail]


def read_letter(raw: bytes) -> Letter:
    """Raises `InvalidMessageError` with the cause, and none of the mail's content."""
    mail = unpack(raw)
    _check_size(mail)
    own_id = next(iter(message_ids(mail.header("message-id"))), None)
    voices: list[Voice] = []
    for voice in _voices(_source(mail), None, 0):
        voices.append(voice)
        if len(voices) > MAX_PARTS:
            raise InvalidMessageError(f"the mail holds more than {MAX_PARTS} forwards")
    return Letter(own_id, [*_ancestors(mail), own_id or _stand_in_id(mail)], sent_at(mail.header("date")), voices)


def _check_size(mail: Mail) -> None:
    mails, texts = [mail], []
    for one in mails:
        mails += one.attached
        texts += [passage.text for passage in one.passages]
    if sum(map(len, texts)) > MAX_TEXT_BYTES:
        raise InvalidMessageError(f"the mail's text is larger than {MAX_TEXT_BYTES:,} bytes")
    if sum(text.count("\n") for text in texts) > MAX_BODY_LINES:
        raise InvalidMessageError(f"the mail's text has more than {MAX_BODY_LINES:,} lines")


def _ancestors(mail: Mail) -> list[str]:
    # Old programs put the parent's sender in In-Reply-To as well, before its id.
    parent = message_ids(mail.header("in-reply-to"))[-1:]
    ids = list(dict.fromkeys(message_ids(mail.header("references")) + parent))
    return ids[:1] + ids[1:][-_NEAREST_ANCESTORS:]


def _stand_in_id(mail: Mail) -> str:
    # Neither the subject nor the body goes in, as a short secret could be guessed from the hash.
    envelope = "\n".join(map(mail.header, ("from", "to", "date", "received")))
    return "mail-" + hashlib.blake2b(envelope.encode(errors="surrogateescape"), digest_size=8).hexdigest()


def _source(mail: Mail) -> _Source:
    sender = mail.header("from") or mail.header("sender")
    speaker = address(sender) if sender.isascii() else None
    return _Source(
        speaker or author(header_text(sender, "From")),
        Subject.of(header_text(mail.header("subject"), "Subject")),
        bool(_ancestors(mail)),
        mail.passages,
        mail.unseen,
        mail.attached,
    )


def _voices(source: _Source, forwarded_by: str | None, depth: int) -> Iterator[Voice]:
    if depth > MAX_DEPTH:
        raise InvalidMessageError(f"the mail's forwards are nested more than {MAX_DEPTH} deep")
    said: list[str] = []
    context: list[str] = []
    forwards: list[_Source] = []
    for text, may_be_wrapped in source.passages:
        join = unwrap if may_be_wrapped else "\n".join
        for stretch in divide(text.split("\n"), _purpose(source)):
            if isinstance(stretch, Own):
                own, added = cut_signature(stretch.lines, opens_mail=not (said or context or forwards))
                said += filter(None, [join(own).strip()])
                context += filter(None, ["\n".join(added).strip()])
            elif isinstance(stretch, Forwarded):
                forwards.append(_pasted(stretch, may_be_wrapped))
            else:
                context.append(join(without_marks(stretch.lines)).strip())
    forwards += map(_source, source.attached)
    headline = source.subject.utterance(has_body=bool(said or forwards))
    context = list(filter(str.strip, source.unseen + context))
    yield Voice(source.speaker, forwarded_by, source.subject, headline, "\n\n".join(said), context)
    for forward in forwards:
        yield from _voices(forward, source.speaker or _NAMELESS, depth + 1)


def _pasted(forward: Forwarded, may_be_wrapped: bool) -> _Source:
    subject = Subject.of(forward.subject)
    # The subject is left out of the heading, or a secret in it would be met first as nobody's.
    heading = "\n".join(
        line for line in forward.heading if not (subject.words and line.rstrip().endswith(forward.subject))
    )
    passage = Passage("\n".join(forward.lines), may_be_wrapped)
    return _Source(author(forward.author), subject, False, [passage], [heading.strip()], [])


def _purpose(source: _Source) -> Purpose:
    if source.subject.is_forward:
        return Purpose.FORWARD
    return Purpose.REPLY if source.subject.is_reply or source.has_parent else Purpose.NEW
