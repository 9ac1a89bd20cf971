"""Read request bodies within limits: on each one's size, on all of them together, and on the time they take."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus

from aiohttp import web

from illocute_stream.gateway.answers import RefusalError

UPLOAD_SECONDS = 30.0
LARGEST_AT_ONCE = 8
_LEAST_BUDGET = 64 * 2**20
_REQUEST_BYTES = 2**14  # about what a request holds besides its body, so that small ones are bounded too


class Bodies:
    """A body counts against the budget until its request is answered, which also bounds the backend's queue."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self._budget = max_bytes, max(_LEAST_BUDGET, LARGEST_AT_ONCE * max_bytes)

    @asynccontextmanager
    async def read(self, request: web.Request) -> AsyncIterator[bytes]:
        taken = 0

        def take(size: int) -> None:
            nonlocal taken
            if size > self._budget:
                raise RefusalError(HTTPStatus.SERVICE_UNAVAILABLE, "too many requests are waiting")
            self._budget -= size
            taken += size

        try:
            self._check(request.content_length or 0)
            take(_REQUEST_BYTES)
            chunks = []
            async for chunk in _chunks(request):
                take(len(chunk))
                self._check(taken - _REQUEST_BYTES)  # the header says nothing of a chunked or compressed body
                chunks.append(chunk)
            body = b"".join(chunks)
            chunks.clear()
            yield body
        finally:
            self._budget += taken

    def _check(self, size: int) -> None:
        if size > self._max_bytes:
            reason = f"the body is larger than {self._max_bytes:,} bytes (ILLOCUTE_MAX_BODY_BYTES)"
            raise RefusalError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)


async def _chunks(request: web.Request) -> AsyncIterator[bytes]:
    deadline = asyncio.get_running_loop().time() + UPLOAD_SECONDS
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await request.content.readany()
        except TimeoutError:
            raise RefusalError(HTTPStatus.REQUEST_TIMEOUT, f"the body took over {UPLOAD_SECONDS:.0f} s") from None
        except (web.RequestPayloadError, ConnectionError):
            raise RefusalError(HTTPStatus.BAD_REQUEST, "the body is cut short or wrongly encoded") from None
        if not chunk:
            return
        yield chunk
