"""DiscordChatExporter's JSON."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from illocute.messages import Message
from illocute_stream.sources.shapes import Id, joined, shaped
from illocute_stream.sources.times import read_time

# The exporter writes its own words for these. A kind that it has no name for comes as a number.
_NOTICES = {
    *("RecipientAdd", "RecipientRemove", "Call", "ChannelNameChange", "ChannelIconChange"),
    *("ChannelPinnedMessage", "GuildMemberJoin", "ThreadCreated", *map(str, range(1, 19))),
}


class _Channel(Struct):
    id: Id


class _Author(Struct, rename="camel"):
    id: Id
    name: str | None = None
    discriminator: Id | None = None
    is_bot: bool = False


class _Field(Struct):
    name: str = ""
    value: str = ""


class _Embed(Struct):
    title: str | None = None
    description: str | None = None
    url: str | None = None
    fields: list[_Field] = []


class _Forward(Struct):
    content: str | None = None


class _Post(Struct, rename="camel"):
    id: Id
    author: _Author
    type: Id = "Default"
    timestamp: str | float | None = None
    content: str | None = None
    embeds: list[_Embed] | None = None
    forwarded_message: _Forward | None = None


def conversation_id(chat: Mapping[str, Any]) -> str:
    return f"{shaped(chat.get('channel'), _Channel, 'a Discord channel').id}@discord"


def messages_from_record(record: object, conversation: str) -> list[Message]:
    post = shaped(record, _Post, "a Discord message")
    if str(post.type) in _NOTICES:
        return []
    content, speaker, sent = post.content or "", _speaker(post.author), read_time(post.timestamp)
    # A person's embeds are previews of links, as is any embed whose address is in the text.
    embeds = [one for one in post.embeds or () if post.author.is_bot and not (one.url and one.url in content)]
    messages = [Message(conversation, joined(content, *map(_embed_words, embeds)), speaker, str(post.id), sent)]
    if post.forwarded_message:  # Discord does not say whose it is
        text = post.forwarded_message.content or ""
        messages.append(Message(conversation, text, None, f"{post.id}/1", sent, forwarded_by=speaker))
    return [message for message in messages if message.text.strip()]


def _speaker(author: _Author) -> str:
    """The user name, which unlike a nickname is unique."""
    has_number = str(author.discriminator or "").strip("0")
    return f"{author.name}#{author.discriminator}" if has_number else author.name or str(author.id)


def _embed_words(embed: _Embed) -> str:
    return joined(embed.title, embed.description, *(f"{one.name}: {one.value}" for one in embed.fields))
