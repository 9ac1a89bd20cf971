"""Turn decoded JSON into messages, by the shape of each record."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from msgspec.structs import replace

from illocute.errors import InvalidMessageError
from illocute.events import Place
from illocute.messages import Message, parse_message
from illocute_stream.sources import chatwoot, discord, openai, slack, telegram
from illocute_stream.sources.fields import MESSAGE
from illocute_stream.sources.options import Format
from illocute_stream.sources.source import Arrivals, Source, arrivals, label
from illocute_stream.sources.times import read_time

SLACK_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
SHAPES = (Format.OPENAI, Format.SLACK_EVENTS, Format.SLACK_EXPORT, Format.TELEGRAM, Format.DISCORD, Format.CHATWOOT)

Record = Mapping[str, Any]


class Records:
    """Reads one file's records. A record is a message, a webhook, or a chat with a list of `messages`."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._shape = source.options.format if source.options.format in SHAPES else None
        self._chats = 0
        self._has_named_conversations = False
        self.count = 0

    def read(self, record: object, line: int | None = None) -> Arrivals:
        """Without a line, a place is the record's position in the file, from 1."""
        if isinstance(record, dict) and "event" not in record and isinstance(record.get("messages"), list | Iterator):
            self._chats += 1
            chat, items = record, record["messages"]
        else:
            chat, items = {}, [record]
        for position, item in enumerate(items, 1):
            self.count += 1
            place = Place(file=self._source.name, line=line, offset=self.count if chat or not line else None)
            yield from arrivals(partial(self._messages, item, chat, position if chat else self.count, line), place)

    def names_conversation(self, record: object) -> bool:
        return isinstance(record, dict) and "conversation_id" in MESSAGE.find(record, self._source.options.columns)

    def _messages(self, item: object, chat: Record, position: int, line: int | None) -> list[Message]:
        if not isinstance(item, dict):
            raise InvalidMessageError("the record is not a JSON object")
        match self._shape or self._recognise(item):
            case Format.SLACK_EVENTS:
                return slack.messages_from_event(item)
            case Format.CHATWOOT:
                return chatwoot.messages_from_webhook(item)
            case Format.SLACK_EXPORT:
                return slack.messages_from_export(item, self._slack_channel(item), {})
            case Format.TELEGRAM:
                return telegram.messages_from_record(item, telegram.conversation_id(chat, self._source.label))
            case Format.DISCORD:
                conversation = discord.conversation_id(chat) if chat else self._source.label
                return discord.messages_from_record(item, conversation)
            case Format.OPENAI:
                return openai.messages_from_turn(item, self._conversation_id(chat), position)
        fields = MESSAGE.pick(item, self._source.options.columns)
        if "conversation_id" in fields:
            self._has_named_conversations = True
        elif chat or not (line or self._has_named_conversations):
            fields["conversation_id"] = self._conversation_id(chat)
        time = fields.pop("timestamp") if isinstance(fields.get("timestamp"), str) else None
        message = parse_message(fields)
        return [replace(message, timestamp=read_time(time, self._source.options.date_order)) if time else message]

    def _recognise(self, item: Record) -> Format | None:
        if item.get("type") in slack.ENVELOPES:
            return Format.SLACK_EVENTS
        if str(item.get("event")).startswith(chatwoot.EVENT_PREFIXES) and not {"text", "conversation_id"} & set(item):
            return Format.CHATWOOT
        if self._source.options.columns or self.names_conversation(item):
            return None
        if item.get("type") == "message" and "ts" in item:
            return Format.SLACK_EXPORT
        if "date_unixtime" in item or (item.get("type") in ("message", "service") and item.keys() >= {"date", "text"}):
            return Format.TELEGRAM
        if isinstance(item.get("author"), dict) and "content" in item:
            return Format.DISCORD
        is_turn = "role" in item or "call_id" in item or item.get("type") == "reasoning"
        if is_turn and MESSAGE.find(item, {}).get("text") in (None, "content"):
            return Format.OPENAI
        return None

    def _conversation_id(self, chat: Record) -> str:
        if not chat:
            return self._source.label
        named = MESSAGE.pick(chat, self._source.options.columns).get("conversation_id")
        if isinstance(named, str | int):
            return str(named)
        # A bare `id` is mostly a count, which the next file starts again.
        if isinstance(chat.get("id"), str | int):
            return f"{chat['id']}@{self._source.label}"
        return f"#{self._chats}@{self._source.label}"

    def _slack_channel(self, item: Record) -> str:
        if isinstance(item.get("channel"), str):
            return str(item["channel"])
        path = self._source.path
        return label(path.parent) if SLACK_DAY.fullmatch(path.name) else self._source.label
