"""Join concurrent requests into batches, without ever waiting for one to fill."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from illocute.engine.inputs import is_full
from illocute.messages import Message
from illocute_stream.errors import UnavailableError

Result = TypeVar("Result")


@dataclass(eq=False)
class _Request(Generic[Result]):
    unsent: deque[Message]
    answer: asyncio.Future[list[Result]]
    results: list[Result] = field(default_factory=list)
    since: float = field(default_factory=time.monotonic)


class Batcher(Generic[Result]):
    """Runs one batch at a time. What arrives meanwhile forms the next, in which a long request goes last.

    Args:
        work: gives one result for each message.
        on_done: is told of each finished batch, by the seconds since each of its messages came.
    """

    def __init__(
        self,
        work: Callable[[list[Message]], Awaitable[Sequence[Result]]],
        on_done: Callable[[list[float]], None] = lambda _: None,
    ) -> None:
        self._work, self._on_done = work, on_done
        self._waiting: deque[_Request[Result]] = deque()
        self._running: asyncio.Task[None] | None = None
        self._is_closed = False

    async def submit(self, messages: Sequence[Message]) -> list[Result]:
        """Return the messages' results. Cancelling withdraws those that are not yet in a batch."""
        if self._is_closed:
            raise UnavailableError("the server is stopping")
        if not messages:
            return []
        request = _Request[Result](deque(messages), asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._drain())
        return await request.answer

    async def close(self) -> None:
        """Refuse further requests, and finish the others."""
        self._is_closed = True
        if self._running:
            await self._running

    async def _drain(self) -> None:
        while batch := self._next_batch():
            requests = dict.fromkeys(request for request, _ in batch)
            try:
                results = await self._work([message for _, message in batch])
            except Exception as error:
                for request in requests:
                    if not request.answer.done():
                        request.answer.set_exception(error)
                continue
            self._on_done([time.monotonic() - request.since for request, _ in batch])
            for (request, _), result in zip(batch, results, strict=True):
                request.results.append(result)
            for request in requests:
                if request.unsent:
                    self._waiting.append(request)
                elif not request.answer.done():
                    request.answer.set_result(request.results)

    def _next_batch(self) -> list[tuple[_Request[Result], Message]]:
        batch: list[tuple[_Request[Result], Message]] = []
        weight = 0
        while self._waiting and not is_full(len(batch), weight):
            request = self._waiting.popleft()
            while request.unsent and not request.answer.done() and not is_full(len(batch), weight):
                message = request.unsent.popleft()
                batch.append((request, message))
                weight += message.weight
        return batch
