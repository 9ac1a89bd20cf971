"""Slack's messages, as the Events API delivers them and as exports store them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from illocute.errors import InvalidMessageError
from illocute.messages import Message, parse_time
from illocute_stream.sources.shapes import joined, shaped

ENVELOPES = ("event_callback", "url_verification", "app_rate_limited")

# The other subtypes are Slack's own notices: joins, topic changes, deletions.
_SPOKEN = {None, "bot_message", "file_comment", "file_share", "me_message", "reply_broadcast", "thread_broadcast"}
_MARKUP = re.compile(r"<((?:[@#!]|[A-Za-z][\w+.-]{0,30}:)[^<>|]+)(?:\|([^<>]*))?>")


class _Element(Struct):
    """A block, or any part of one."""

    type: str = ""
    text: "str | _Element | None" = None
    url: str | None = None
    user_id: str | None = None
    fields: "list[_Element]" = []
    elements: "list[_Element]" = []


class _Field(Struct):
    title: str | None = None
    value: str | float | None = None


class _Attachment(Struct):
    pretext: str | None = None
    title: str | None = None
    text: str | None = None
    fallback: str | None = None
    fields: list[_Field] | None = None
    blocks: list[_Element] | None = None
    from_url: str | None = None  # of a link's preview
    is_share: bool = False
    author_id: str | None = None
    author_name: str | None = None


class _Post(Struct):
    ts: str | float | None = None
    thread_ts: str | float | None = None
    original_ts: str | float | None = None  # of an edit in an export
    subtype: str | None = None
    channel: str | None = None
    user: str | None = None
    bot_id: str | None = None
    username: str | None = None
    text: str | None = None
    blocks: list[_Element] | None = None
    attachments: list[_Attachment] | None = None
    message: "_Post | None" = None
    previous_message: "_Post | None" = None


class _Envelope(Struct):
    type: str
    event: dict[str, Any] | None = None


def messages_from_event(payload: Mapping[str, Any]) -> list[Message]:
    """Read one Events API envelope. One that brings no new words, such as a reaction, gives no message.

    Raises:
        InvalidMessageError: the payload is malformed.
    """
    envelope = shaped(payload, _Envelope, "a Slack event")
    if envelope.type != "event_callback":
        return []
    if not envelope.event or "type" not in envelope.event:
        raise InvalidMessageError("not a Slack event: `event` or its `type` is missing")
    if envelope.event["type"] not in ("message", "app_mention"):
        return []
    event = shaped(envelope.event, _Post, "a Slack message")
    if not event.channel:
        raise InvalidMessageError("not a Slack message: `channel` is missing")
    post = _current(event)
    # A thread's first message arrived before the thread did, so its edits belong to the channel too.
    thread = None if post.thread_ts == post.ts else post.thread_ts
    messages = _messages(post, event.channel, thread, {})
    # Link previews and reply counts arrive as edits.
    if (before := event.previous_message) and _words(before, {}) == _words(post, {}):
        return []
    return messages


def messages_from_export(record: object, channel: str, names: Mapping[str, str]) -> list[Message]:
    """Read one record of a channel's history. `names` are those of users and channels, by id."""
    post = _current(shaped(record, _Post, "a Slack message"))
    return _messages(post, channel, post.thread_ts, names)


def _current(post: _Post) -> _Post:
    if post.subtype != "message_changed":
        return post
    if post.message:
        return post.message
    if not post.original_ts:
        raise InvalidMessageError("not a Slack edit: `message` is missing")
    post.subtype, post.ts = None, post.original_ts
    return post


def _messages(post: _Post, channel: str, thread: str | float | None, names: Mapping[str, str]) -> list[Message]:
    if post.subtype not in _SPOKEN:
        return []
    if not post.ts:
        raise InvalidMessageError("not a Slack message: `ts` is missing")
    conversation = f"{channel}/{_id(thread)}" if thread else channel
    speaker, sent = post.user or post.bot_id or post.username, parse_time(post.ts)
    messages = [Message(conversation, _words(post, names), speaker, _id(post.ts), sent)]
    for number, shared in enumerate((one for one in post.attachments or () if one.is_share), 1):
        text, author = _unescape(shared.text or "", names), shared.author_id or shared.author_name
        messages.append(Message(conversation, text, author, f"{_id(post.ts)}/{number}", sent, forwarded_by=speaker))
    return [message for message in messages if message.text.strip()]


def _id(ts: str | float) -> str:
    return ts if isinstance(ts, str) else f"{ts:.6f}"


def _words(post: _Post, names: Mapping[str, str]) -> str:
    # `text` repeats what a person typed, but only sums up an app's layout.
    blocks = [block for block in post.blocks or () if block.type != "rich_text" or not post.text]
    parts = [post.text, *map(_element_words, blocks)]
    # Beside a person's words, an attachment is a preview of a link.
    if post.bot_id or not post.text:
        parts += (part for one in post.attachments or () for part in _attachment_words(one))
    return _unescape(joined(*parts), names)


def _attachment_words(attachment: _Attachment) -> Iterator[str]:
    if attachment.from_url or attachment.is_share:
        return
    fields = (": ".join(str(part) for part in (one.title, one.value) if part) for one in attachment.fields or ())
    blocks = map(_element_words, attachment.blocks or ())
    yield joined(attachment.pretext, attachment.title, attachment.text, *fields, *blocks) or attachment.fallback or ""


def _element_words(element: _Element) -> str:
    if element.type in ("actions", "input"):
        return ""
    if isinstance(element.text, str) or element.url or element.user_id:
        return element.text if isinstance(element.text, str) else element.url or f"<@{element.user_id}>"
    children = filter(None, (element.text, *element.fields, *element.elements))
    is_inline = element.type in ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
    return ("" if is_inline else "\n").join(map(_element_words, children))


def _unescape(text: str, names: Mapping[str, str]) -> str:
    def shown(markup: re.Match[str]) -> str:
        target, label = markup.groups()
        if target[0] in "@#":
            return target[0] + (label or names.get(target[1:], target[1:]))
        if target[0] == "!":
            return label or f"@{target[1:]}"
        if not label or target.endswith(label) or target.startswith("tel:"):
            return label or target
        return f"{label} ({target})"  # a label can hide where a link leads

    # Slack escapes these three and no others.
    return _MARKUP.sub(shown, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
