"""JSON documents, read a record at a time however large they are."""

import codecs
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain, islice
from typing import Any

import ijson

from illocute.events import Place, Rejected
from illocute_stream.sources.records import Records
from illocute_stream.sources.source import Arrivals, Source

# The keys under which a document's root keeps its records. Telegram's are `chats.list` and `left_chats.list`.
WRAPPERS = frozenset(("chats", "left_chats", "list", "conversations", "data", "items", "records", "results"))
# A Chatwoot webhook has `messages` too, but is one record. It names its inbox before them, and its event mostly after.
_OF_WEBHOOKS = frozenset(("event", "inbox_id"))

_Event = tuple[str, Any]
_OPENING, _CLOSING = ("start_map", "start_array"), ("end_map", "end_array")


def read_json(file: BufferedReader, source: Source) -> Arrivals:
    if file.peek(3).startswith(codecs.BOM_UTF8):
        file.read(3)
    # `use_float` also refuses integers past 64 bits. Without it, one of thousands of digits crashes ijson's C code.
    records, events = Records(source), ijson.basic_parse(file, multiple_values=True, use_float=True)
    try:
        for start in events:
            for record in _records(start, events, records):
                yield from records.read(record)
    except (ijson.JSONError, UnicodeError, RecursionError):  # their messages quote the text
        reason = "the JSON is malformed, cut short or not UTF-8, and is not read from this record on"
        yield Rejected.at(Place(file=source.name, offset=records.count + 1), reason)


def _records(start: _Event, events: Iterator[_Event], records: Records, of_chats: bool = False) -> Iterator[object]:
    """Yield a value's records. A chat's `messages` may be an iterator, to be used up before the next record."""
    if start[0] == "start_array":
        for item in _until_closed(events):
            yield from _records(item, events, records) if of_chats else [_build(item, events)]
        return
    if start[0] != "start_map":
        yield start[1]
        return
    fields, is_record = dict[str, object](), True
    for (_, name), value in zip(_until_closed(events), events, strict=False):
        if name in WRAPPERS and value[0] in _OPENING and not records.names_conversation(fields):
            is_record = False
            yield from _records(value, events, records, of_chats=name == "list")
        elif name == "messages" and value[0] == "start_array" and not fields.keys() & _OF_WEBHOOKS:
            messages = (_build(item, events) for item in _until_closed(events))
            first = list(islice(messages, 1))
            # Messages wait in memory only while their chat's id may be yet to come.
            if _is_identified(fields) or any(map(records.names_conversation, (fields, *first))):
                is_record = False
                yield {**fields, name: chain(first, messages)}
            else:
                fields[name] = [*first, *messages]
        else:
            fields[name] = _build(value, events)
    if is_record or "text" in fields or "messages" in fields:
        yield fields


def _is_identified(chat: dict[str, object]) -> bool:
    """Whether these are the first keys of a Discord export or of a Telegram one."""
    return chat.keys() >= {"guild", "channel"} or chat.keys() >= {"id", "type"}


def _until_closed(events: Iterator[_Event]) -> Iterator[_Event]:
    for event in events:
        if event[0] in _CLOSING:
            return
        yield event


def _build(start: _Event, events: Iterator[_Event]) -> object:
    builder, depth = ijson.ObjectBuilder(), 0
    for kind, value in chain([start], events):
        builder.event(kind, value)
        depth += (kind in _OPENING) - (kind in _CLOSING)
        if not depth:
            break
    return builder.value
