"""Every other interface, on a usual input and on one ten times larger. The cost of an item should not grow."""

import csv
import subprocess
import sys
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from deploy.stack import HOST
from tests.support.deployment import Deployment, environment, fetch, illocute
from tests.support.servers import Noida, RedisServer, broker_or, free_port
from tests.support.waiting import wait_for

from benchmarks.chat import Chat
from benchmarks.exports import EXPORTS, dated
from benchmarks.timing import heading, show, timed
from illocute import Message, Tag, Tagger, to_json
from illocute.topics.learning import TopicLearner
from illocute_stream.sources.options import Format, ReadOptions
from illocute_stream.sources.reading import read_batches

SIZES = (2_000, 20_000)
POST_MESSAGES = 100


def measure_readers(chat: Chat, scratch: Path) -> None:
    heading("Readers, without tagging", "messages")
    for name, (file_name, content) in EXPORTS.items():
        for size in SIZES:
            (scratch / file_name).write_text(content(dated(chat.messages(size, 1))), encoding="utf-8")
            show(name, timed(partial(_read, scratch / file_name, Format(name))))


def measure_commands(chat: Chat, scratch: Path) -> None:
    heading("Commands, with their start", "items")
    tagger = Tagger.load()
    with broker_or(Noida(scratch / "broker")) as broker, RedisServer(scratch / "redis") as redis:
        for size in SIZES:
            messages = list(chat.messages(size, size // 20))
            tags = [event for event in tagger.tag_many(messages) if isinstance(event, Tag)]
            plain, labelled, ratings = (scratch / name for name in ("plain.jsonl", "labelled.csv", "ratings.csv"))
            plain.write_bytes(b"\n".join(map(to_json, messages)))
            rows = [(tag.conversation_id, tag.speaker, tag.text, tag.act) for tag in tags]
            _write_table(labelled, [("conversation", "speaker", "text", "act"), *rows])
            votes = [(n, rater, tags[n - rater // 2].act) for n in range(len(tags)) for rater in range(3)]
            _write_table(ratings, [("item", "rater", "label"), *votes])

            deployment = Deployment(broker, redis.url, scratch)
            model = ("--output", scratch / f"model-{size}", "--set", "epochs=1")
            for name, count, run in (
                ("send, a message", size, partial(deployment.run, "send", plain)),
                ("train for one epoch, an utterance", len(rows), partial(illocute, "train", labelled, *model)),
                ("evaluate, an utterance", len(rows), partial(illocute, "evaluate", labelled)),
                ("agreement, a rating", len(votes), partial(illocute, "agreement", ratings)),
            ):
                show(name, timed(partial(_succeeds, run, count)))
            show("learn-topics' update, an utterance", timed(partial(_learn, tagger, tags)))
            for name, settings in (("serve", {}), ("serve --kafka", deployment.settings)):
                with _serving(settings) as url:
                    show(f"{name}, a posted message (the client's CPU)", timed(partial(_post, url, messages)))


def _read(path: Path, file_format: Format) -> int:
    return sum(hasattr(one, "message") for batch in read_batches([path], ReadOptions(file_format)) for one in batch)


def _write_table(path: Path, rows: Sequence[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def _succeeds(run: Callable[[], subprocess.CompletedProcess[bytes]], count: int) -> int:
    if (done := run()).returncode:
        raise SystemExit(done.stderr.decode())
    return count


def _learn(tagger: Tagger, tags: Sequence[Tag]) -> int:
    learner = TopicLearner(tagger.model.topics)
    learner.observe(tags)
    learner.update()
    return len(tags)


@contextmanager
def _serving(settings: dict[str, object]) -> Iterator[str]:
    port, command = free_port(), [sys.executable, "-m", "illocute_stream", "serve"]
    with subprocess.Popen(command, env=environment(**settings, port=port), stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: fetch(f"http://{HOST}:{port}/readyz")[0] == 200, "the server")
            yield f"http://{HOST}:{port}/v1/messages"
        finally:
            server.kill()


def _post(url: str, messages: Sequence[Message]) -> int:
    for start in range(0, len(messages), POST_MESSAGES):
        body = to_json(messages[start : start + POST_MESSAGES])
        with urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"})) as answer:
            answer.read()
    return len(messages)
