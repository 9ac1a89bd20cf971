"""The latest events, and the server-sent event stream that reads them.

Subscribers share one bounded buffer and own only a position in it, so a slow one costs no memory and delays nobody.
"""

import asyncio
import secrets
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from http import HTTPStatus
from itertools import islice
from typing import NamedTuple

from aiohttp import web

from illocute.events import EVENT_TYPES, Event, event_type, to_json
from illocute_stream.gateway.answers import RefusalError

HELD_BYTES = 16 * 2**20
MAX_SUBSCRIBERS = 100
HEARTBEAT_SECONDS = 5.0
STALL_SECONDS = 30.0  # before a subscriber that takes nothing is cut off
_FRAMES_A_WRITE = 128


class Frame(NamedTuple):
    type: str
    conversation_id: str | None
    data: bytes


class Feed:
    """For the event loop's thread only."""

    def __init__(self, held_bytes: int = HELD_BYTES) -> None:
        self._frames: deque[Frame] = deque()
        self._room = held_bytes
        self._run, self._end = secrets.token_hex(4), 0  # positions count events, and mean nothing in another run
        self._changed = asyncio.Event()
        self._is_closed = False
        self.subscribers = 0

    def publish(self, events: Sequence[Event]) -> None:
        for event in events:
            self._end += 1
            kind = event_type(event)
            data = f"id: {self._run}-{self._end}\nevent: {kind}\ndata: ".encode() + to_json(event) + b"\n\n"
            self._frames.append(Frame(kind, event.conversation_id, data))
            self._room -= len(data)
            while self._room < 0:
                self._room += len(self._frames.popleft().data)
        if events:
            self._wake()

    def close(self) -> None:
        """End every stream once it has been given all there is."""
        self._is_closed = True
        self._wake()

    async def stream(self, request: web.Request) -> web.StreamResponse:
        wanted = _filter(request)
        if self.subscribers >= MAX_SUBSCRIBERS:
            raise RefusalError(HTTPStatus.SERVICE_UNAVAILABLE, f"there are {MAX_SUBSCRIBERS} subscribers already")
        position = self._starting_position(request)
        # The second header keeps nginx from holding events back.
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
        self.subscribers += 1
        try:
            await response.prepare(request)
            async for chunk in self._chunks(position, wanted):
                async with asyncio.timeout(STALL_SECONDS):
                    await response.write(chunk)
        except (TimeoutError, ConnectionError):
            if request.transport:
                request.transport.abort()  # closing would wait for the buffer to be read
        finally:
            self.subscribers -= 1
        return response

    @property
    def _start(self) -> int:
        return self._end - len(self._frames)

    def _starting_position(self, request: web.Request) -> int:
        if last := request.headers.get("Last-Event-ID"):
            run, _, number = last.partition("-")
            is_mine = run == self._run and number.isdecimal() and len(number) < 20
            return min(int(number), self._end) if is_mine else self._start
        return self._start if request.query.get("replay", "false") not in ("false", "0") else self._end

    async def _chunks(self, position: int, wanted: Callable[[Frame], bool]) -> AsyncIterator[bytes]:
        clock = asyncio.get_running_loop().time
        heartbeat_at = clock()
        while position < self._end or not self._is_closed:
            if clock() >= heartbeat_at:
                # Proxies close a silent stream, and only a write reveals a subscriber that has gone.
                heartbeat_at = clock() + HEARTBEAT_SECONDS
                yield b":\n\n"
            elif position < self._start:
                missed, position = self._start - position, self._start
                yield b"event: gap\ndata: " + to_json({"type": "gap", "missed": missed}) + b"\n\n"
            elif position < self._end:
                frames = self._read(position)
                position += len(frames)
                yield b"".join(frame.data for frame in frames if wanted(frame))
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(heartbeat_at):
                        await self._changed.wait()

    def _read(self, position: int) -> list[Frame]:
        # From the newest backwards, since that is where nearly every subscriber is.
        behind = self._end - position
        return list(islice(reversed(self._frames), max(0, behind - _FRAMES_A_WRITE), behind))[::-1]

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


def _filter(request: web.Request) -> Callable[[Frame], bool]:
    types, conversations = (set(request.query.getall(name, ())) for name in ("type", "conversation_id"))
    if not types <= set(EVENT_TYPES):
        raise RefusalError(HTTPStatus.BAD_REQUEST, f"`type` must be one of {', '.join(EVENT_TYPES)}")
    return lambda frame: (
        (not types or frame.type in types) and (not conversations or frame.conversation_id in conversations)
    )
