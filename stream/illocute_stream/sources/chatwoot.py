"""Chatwoot's webhooks."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from illocute.errors import InvalidMessageError
from illocute.messages import Message
from illocute_stream.sources.shapes import Id, shaped
from illocute_stream.sources.times import read_time

EVENT_PREFIXES = ("message_", "conversation_", "contact_", "inbox_", "webwidget_")
# Webhooks give the name, and other parts of Chatwoot the number.
_MESSAGE_TYPES = {
    spelling: name
    for number, name in enumerate(("incoming", "outgoing", "activity", "template"))
    for spelling in (number, name)
}


class _Webhook(Struct):
    event: str


class _Named(Struct):
    id: Id


class _Conversation(Struct):
    id: Id | None = None
    display_id: Id | None = None
    account_id: Id | None = None


class _Sender(Struct):
    id: Id | None = None
    type: str | None = None


class _Post(Struct):
    id: Id
    message_type: str | int
    # Not `conversation.messages`, which for a private note holds the last public message.
    conversation: _Conversation
    content: str | None = None
    content_attributes: dict[str, Any] | None = None
    created_at: str | float | None = None
    private: bool | None = None
    sender: _Sender | None = None
    account: _Named | None = None


class _StatusChange(Struct):
    id: Id
    account: _Named | None = None
    messages: list[_Conversation] = []


def messages_from_webhook(payload: Mapping[str, Any]) -> list[Message]:
    """Read one webhook: a new or edited message, the end of a resolved conversation, or nothing.

    Raises:
        InvalidMessageError: the payload is malformed.
    """
    event = shaped(payload, _Webhook, "a Chatwoot webhook").event
    if event in ("message_created", "message_updated"):
        return _messages(shaped(payload, _Post, "a Chatwoot message"))
    if event == "conversation_status_changed" and payload.get("status") == "resolved":
        change = shaped(payload, _StatusChange, "a Chatwoot conversation")
        account = change.account.id if change.account else next((one.account_id for one in change.messages), None)
        return [Message(_conversation_id(change.id, account), "", final=True)]
    return []


def _messages(post: _Post) -> list[Message]:
    if not (direction := _MESSAGE_TYPES.get(post.message_type)):
        raise InvalidMessageError("not a Chatwoot message: `message_type` is unknown")
    is_notice = direction == "activity" or (post.content_attributes or {}).get("deleted")
    if is_notice or not post.content or not post.content.strip():
        return []
    is_incoming, sender = direction == "incoming", post.sender or _Sender()
    # Agents and contacts are numbered separately, and a contact comes with no type.
    kind = sender.type or ("contact" if is_incoming else "user")
    number = post.conversation.display_id or post.conversation.id
    return [
        Message(
            conversation_id=_conversation_id(number, post.account.id if post.account else None) if number else "",
            text=post.content,
            speaker=None if sender.id is None else f"{kind.lower()}:{sender.id}",
            id=str(post.id),
            timestamp=read_time(post.created_at),
            role="customer" if is_incoming else "agent",
            private=bool(post.private),
        )
    ]


def _conversation_id(number: Id, account: Id | None) -> str:
    """Each account counts its conversations from 1."""
    return f"{number}@chatwoot" if account is None else f"{number}@chatwoot/{account}"
