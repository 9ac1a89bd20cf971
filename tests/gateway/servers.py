"""The real server on a free loopback port: on a thread, where it starts quickly, or as a process."""

import asyncio
import http.client
import json
import re
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from typing import NamedTuple

from aiohttp import web
from deploy.stack import HOST, ROOT

from illocute.tagger import Tagger
from illocute_stream.gateway.app import make_app
from illocute_stream.gateway.embedded import EmbeddedBackend
from illocute_stream.gateway.feed import HELD_BYTES, Feed
from illocute_stream.settings import Settings
from tests.support.deployment import environment
from tests.support.waiting import wait_for

TOKEN = "a-token-for-the-tests-alone"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
CARD = "4111 1111 1111 1111"


def message(text="ok", conversation="c", **fields):
    return {"conversation_id": conversation, "text": text, **fields}


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def of_type(self, kind):
        assert self.status == 200, self.body
        return [event for event in self.json["events"] if event["type"] == kind]


class Stream:
    def __init__(self, response):
        self.response, self.last_id = response, None

    def __iter__(self):
        while line := self.response.readline().decode():
            field, _, value = line.rstrip("\n").partition(": ")
            if field == "id":
                self.last_id = value
            elif field == "data":
                yield json.loads(value)

    def next(self, kind):
        return next(event for event in self if event["type"] == kind)


class Client:
    port: int

    @property
    def url(self):
        return f"http://{HOST}:{self.port}"

    def connect(self):
        return closing(http.client.HTTPConnection(HOST, self.port, timeout=60))

    def call(self, method, path, body=None, headers=None):
        with self.connect() as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def get(self, path, headers=None):
        return self.call("GET", path, None, headers)

    def post(self, body, path="/v1/messages", headers=None):
        return self.call("POST", path, json.dumps(body) if isinstance(body, dict | list) else body, headers)

    @contextmanager
    def stream(self, query="", headers=None):
        with self.connect() as connection:
            connection.request("GET", f"/v1/events?{query}", headers=headers or {})
            with connection.getresponse() as response:
                assert response.status == 200, response.read()
                yield Stream(response)

    def held(self):
        """The events so far, found by sending one more and reading up to it."""
        [mark] = self.post(message(conversation="mark"), headers=BEARER).of_type("tag")
        with self.stream("replay=true", BEARER) as stream:
            return list(iter(iter(stream).__next__, mark))


class ThreadServer(Client):
    def __init__(self, model, held_bytes=HELD_BYTES, **settings):
        self.settings, self.feed = Settings(**{"port": 0, **settings}), Feed(held_bytes)
        self.tagger = Tagger(model, self.settings.options(), max_conversations=self.settings.max_conversations)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._run(self._start())
        return self

    def __exit__(self, *_):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def publish(self, *events):
        self._loop.call_soon_threadsafe(self.feed.publish, events)

    @contextmanager
    def engine_held_up(self):
        with self.tagger._lock:
            yield

    async def _start(self):
        self.backend = EmbeddedBackend(self.tagger, self.feed, self.settings.learn_seconds)
        self._runner = web.AppRunner(make_app(self.settings, self.backend, self.feed), shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, HOST, self.settings.port).start()
        self.port = self._runner.addresses[0][1]

    def _run(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)


class ProcessServer(Client):
    def __init__(self, folder, *python_options, **settings):
        self._log = folder / "serve.log"
        with self._log.open("wb") as log:
            command = [sys.executable, *python_options, "-m", "illocute_stream", "serve", "--port", "0"]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment(**settings), cwd=ROOT)

    def __enter__(self):
        wait_for(lambda: "The console is at" in self.log or self.process.poll() is not None, lambda: self.log)
        assert self.process.poll() is None, self.log
        self.port = int(re.search(r"console is at http://[\d.]+:(\d+)", self.log)[1])
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text()
