"""Telegram Desktop's JSON export (https://core.telegram.org/import-export)."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, field

from illocute.messages import Message
from illocute_stream.sources.shapes import Id, joined, shaped
from illocute_stream.sources.times import read_time


class _Entity(Struct):
    text: str = ""
    href: str | None = None


class _Poll(Struct):
    question: str = ""


class _Post(Struct):
    id: Id
    type: str
    text: str | list[str | _Entity] | None = None
    date: str | None = None  # in the exporter's time zone, which it does not name
    date_unixtime: str | float | None = None
    name: str | None = field(name="from", default=None)
    from_id: Id | None = None
    forwarded_from: str | None = ""  # null for a deleted account
    forwarded_from_id: Id | None = None
    poll: _Poll | None = None


def conversation_id(chat: Mapping[str, Any], file_label: str) -> str:
    if "id" not in chat:
        return file_label
    # Any other chat is numbered from its owner's side, so two people's exports can share an id.
    is_shared = str(chat.get("type")).endswith(("supergroup", "channel"))
    return f"{chat['id']}@{'telegram' if is_shared else file_label}"


def messages_from_record(record: object, conversation: str) -> list[Message]:
    post = shaped(record, _Post, "a Telegram message")
    body = "".join(map(_shown, post.text)) if isinstance(post.text, list) else post.text
    text = joined(body, post.poll.question if post.poll else None)
    if post.type == "service" or not text:
        return []
    sender, sent = _name(post.from_id or post.name), read_time(post.date_unixtime or post.date)
    if post.forwarded_from == "":
        return [Message(conversation, text, sender, str(post.id), sent)]
    author = _name(post.forwarded_from_id or post.forwarded_from)
    return [Message(conversation, text, author, str(post.id), sent, forwarded_by=sender)]


def _shown(part: str | _Entity) -> str:
    if isinstance(part, str):
        return part
    return f"{part.text} ({part.href})" if part.href else part.text


def _name(value: Id | None) -> str | None:
    return str(value) if value else None
