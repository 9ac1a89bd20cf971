"""Write the same messages in each format that Illocute reads."""

import csv
import html
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import groupby
from typing import Any, NamedTuple

from illocute import Message


class Said(NamedTuple):
    id: int
    thread: int
    speaker: str
    text: str
    time: datetime


def dated(messages: Iterable[Message]) -> list[Said]:
    """In threads of twenty, a second apart."""
    start = datetime(2026, 3, 13, tzinfo=UTC)
    return [Said(n, n // 20, f"user{n % 7}", one.text, start + timedelta(seconds=n)) for n, one in enumerate(messages)]


def _threads(said: Sequence[Said]) -> Iterator[list[Said]]:
    return (list(group) for _, group in groupby(said, lambda one: one.thread))


def _lines(objects: Iterable[Any]) -> str:
    return "\n".join(map(json.dumps, objects))


def _record(one: Said) -> dict[str, Any]:
    return {"conversation_id": one.thread, "speaker": one.speaker, "text": one.text, "timestamp": one.time.isoformat()}


def _table(said: Sequence[Said]) -> str:
    table = io.StringIO()
    csv.writer(table).writerows([_record(said[0]), *(_record(one).values() for one in said)])
    return table.getvalue()


def _slack(one: Said) -> dict[str, Any]:
    return {"type": "message", "user": one.speaker, "text": one.text, "ts": f"{one.time.timestamp():.6f}"}


def _telegram(one: Said) -> dict[str, Any]:
    moment = str(int(one.time.timestamp()))
    return {"id": one.id, "type": "message", "date_unixtime": moment, "from_id": one.speaker, "text": one.text}


def _discord(one: Said) -> dict[str, Any]:
    author = {"id": 1, "name": one.speaker}
    return {"id": one.id, "author": author, "timestamp": one.time.isoformat(), "content": one.text}


def _chatwoot(one: Said) -> dict[str, Any]:
    place = {"account": {"id": 1}, "conversation": {"id": one.thread}, "sender": {"id": 5}}
    return {"event": "message_created", "id": one.id, "content": one.text, "message_type": "incoming", **place}


def _cue(one: Said) -> str:
    return f"{one.time:%T}.000 --> {one.time:%T}.900\n<v {one.speaker}>{html.escape(one.text)}</v>\n"


def _mail(one: Said, before: Said) -> str:
    reply = f"In-Reply-To: <{before.id}@example.com>\n" * (one.thread == before.thread)
    return (
        f"From {one.speaker}@example.com {one.time:%a %b %d %T %Y}\nFrom: {one.speaker}@example.com\n"
        f"Date: {format_datetime(one.time)}\nSubject: Case {one.thread}\nMessage-ID: <{one.id}@example.com>\n{reply}"
        f"Content-Type: text/plain; charset=utf-8\n\nHi,\n\n {one.text}\n\nOn Friday, {before.speaker} wrote:\n"
        f"> {before.text}\n"
    )


# By format: the file's name, and its content.
EXPORTS: dict[str, tuple[str, Callable[[Sequence[Said]], str]]] = {
    "jsonl": ("chat.jsonl", lambda said: _lines(map(_record, said))),
    "json": ("chat.json", lambda said: json.dumps(list(map(_record, said)))),
    "csv": ("chat.csv", _table),
    "transcript": ("chat.txt", lambda said: "\n".join(f"{one.speaker}: {one.text}" for one in said)),
    "openai": (
        "openai.jsonl",
        lambda said: _lines({"messages": [{"role": "user", "content": s.text} for s in t]} for t in _threads(said)),
    ),
    "webvtt": ("call.vtt", lambda said: "\n".join(["WEBVTT\n", *map(_cue, said)])),
    "slack_export": ("2026-03-13.json", lambda said: json.dumps(list(map(_slack, said)))),
    "slack_events": (
        "events.jsonl",
        lambda said: _lines({"type": "event_callback", "event": _slack(one) | {"channel": "C1"}} for one in said),
    ),
    "whatsapp": ("chat.txt", lambda said: "\n".join(f"{s.time:%d/%m/%Y, %R} - {s.speaker}: {s.text}" for s in said)),
    "telegram": ("result.json", lambda said: json.dumps({"id": 1, "messages": list(map(_telegram, said))})),
    "discord": ("d.json", lambda said: json.dumps({"channel": {"id": 1}, "messages": list(map(_discord, said))})),
    "chatwoot": ("hooks.jsonl", lambda said: _lines(map(_chatwoot, said))),
    "mbox": ("mail.mbox", lambda said: "\n".join(map(_mail, said[1:], said))),
}
