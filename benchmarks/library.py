"""The embedded engine and `illocute tag`, with the bundled model and default settings."""

import subprocess
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from benchmarks.chat import Chat
from benchmarks.peer import Peer
from benchmarks.timing import heading, show, timed
from illocute import Message, Tag, Tagger, to_json
from illocute.events import Event

CONVERSATIONS, LONG_CONVERSATION = 500, 100_000
COMMAND = Path(sys.executable).with_name("illocute")


def measure(chat: Chat, peer: Peer, scratch: Path) -> None:
    heading("The library")
    tagger = Tagger.load()
    _tags(tagger.tag_many(chat.messages(500, 50)))
    many = list(chat.messages(len(chat.lines), CONVERSATIONS))
    show("Tagger, many conversations", timed(lambda: _tags(Tagger(tagger.model).tag_many(many))), peer.batched)

    (scratch / "many.jsonl").write_bytes(b"\n".join(map(to_json, many)))
    show("illocute tag, with its start", timed(lambda: _command_tags(scratch / "many.jsonl")), peer.batched)

    live = Tagger(tagger.model)
    single = list(chat.messages(3_000, 20))
    events = (e for one in single for e in live.tag(one.text, one.conversation_id, speaker=one.speaker, id=one.id))
    show("Tagger, one message at a time", timed(lambda: _tags(events)), peer.single)

    # It starts and ends with the same text, so only their place differs.
    long, ends = Tagger(tagger.model), list(chat.messages(LONG_CONVERSATION // 11, 1))
    for name, part in (("start", ends), ("middle", chat.messages(8 * len(ends), 1, first=len(ends))), ("end", ends)):
        stream = long.tag_many([Message("long", one.text, one.speaker) for one in part])
        show(f"Tagger, one conversation: its {name}", timed(partial(_tags, stream)), peer.batched)

    text = "\n".join(text for _, text in chat.lines[:20_000]).encode()
    for size in (100_000, 1_000_000):
        large = text[:size].decode(errors="ignore")
        cost = timed(partial(_tags, Tagger(tagger.model).tag_many([Message("large", large)])))
        show(f"Tagger, one message of {size:,} bytes", cost, peer.batched)


def measure_start(scratch: Path) -> None:
    """The best of five, with the files in the page cache."""
    print("\nStarting")
    (scratch / "one.jsonl").write_bytes(to_json(Message("c", "Can you send me the invoice?")))
    for name, arguments in (("illocute --help", ["--help"]), ("first label", ["tag", scratch / "one.jsonl"])):
        costs = [timed(partial(_first_line, arguments)) for _ in range(5)]
        print(f"  {name:50}{min(cost.wall for cost in costs):9.2f} s", flush=True)


def _tags(events: Iterable[Event]) -> int:
    return sum(isinstance(event, Tag) for event in events)


def _command_tags(path: Path) -> int:
    return subprocess.run([COMMAND, "tag", path], capture_output=True, check=True).stdout.count(b'{"type":"tag"')


def _first_line(arguments: Iterable[object]) -> int:
    with subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline()  # noqa: PT018
        process.kill()
    return 1
