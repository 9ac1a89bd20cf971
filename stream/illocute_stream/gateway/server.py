"""Listen until told to stop."""

import asyncio
import logging
import signal
import traceback
from collections.abc import Callable

from aiohttp import web
from aiohttp.http import HttpProcessingError

from illocute_stream.errors import UsageError
from illocute_stream.gateway.app import make_app
from illocute_stream.gateway.backend import Backend
from illocute_stream.gateway.feed import Feed
from illocute_stream.settings import Settings

_GRACE_SECONDS = 2.0  # for the last answers and events to be read, once the backend has stopped

log = logging.getLogger(__name__)


async def run_server(settings: Settings, make_backend: Callable[[Feed], Backend]) -> None:
    feed, stopping = Feed(), asyncio.Event()
    backend = make_backend(feed)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    log.addFilter(_without_error_messages)
    app = make_app(settings, backend, feed)
    # No access log, as a URL can hold the token or a conversation's id.
    runner = web.AppRunner(app, access_log=None, logger=log, shutdown_timeout=_GRACE_SECONDS)
    await runner.setup()
    try:
        await _listen(runner, settings)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        behind = f"Kafka at {settings.kafka}" if settings.kafka else "the embedded engine"
        log.info("The console is at http://%s:%d, in front of %s", host, runner.addresses[0][1], behind)
        await stopping.wait()
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, settings: Settings) -> None:
    try:
        await web.TCPSite(runner, settings.host, settings.port).start()
    except OSError as error:
        raise UsageError(f"cannot listen on {settings.host}:{settings.port}: {error.strerror}") from None


def _without_error_messages(record: logging.LogRecord) -> bool:
    """Keep an exception's type and place. Its message can quote a header or someone's words."""
    if record.exc_info and (error := record.exc_info[1]):
        frames = [] if isinstance(error, HttpProcessingError) else traceback.format_tb(error.__traceback__)
        record.msg = f"{record.getMessage()}: {type(error).__name__}\n{''.join(frames)}".rstrip()
        record.args = record.exc_info = None
    return True
