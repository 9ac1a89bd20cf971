"""The routes, and who may call each."""

from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from prometheus_client import CollectorRegistry, Counter, Gauge
from prometheus_client.aiohttp import make_aiohttp_handler

from illocute_stream.gateway.access import Access, add_security_headers, guard
from illocute_stream.gateway.answers import answer, explain_refusals
from illocute_stream.gateway.backend import Backend
from illocute_stream.gateway.feed import Feed
from illocute_stream.gateway.intake import Intake
from illocute_stream.settings import Settings, reveal

CONSOLE = Path(__file__).parent / "console"
# Not the system's table, in which a script can be text/plain.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}


class Route(NamedTuple):
    method: str
    path: str
    handler: Handler
    access: Access


def make_app(settings: Settings, backend: Backend, feed: Feed) -> web.Application:
    async def about(_: web.Request) -> web.Response:
        return answer(backend.about())

    async def health(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readiness(_: web.Request) -> web.Response:
        trouble = backend.trouble()
        status = HTTPStatus.SERVICE_UNAVAILABLE if trouble else HTTPStatus.OK
        return web.Response(text=f"{trouble or 'ok'}\n", status=status)

    async def start(_: web.Application) -> None:
        await backend.start()

    async def stop(_: web.Application) -> None:
        try:
            await backend.stop()
        finally:
            feed.close()  # only now, so that subscribers are given the final revisions

    intake = Intake(settings, backend)
    routes = [
        Route("POST", "/v1/messages", intake.messages, Access.PRIVATE),
        Route("POST", "/v1/email", intake.email, Access.WEBHOOK),
        Route("POST", "/v1/slack", intake.slack, Access.SIGNED),
        Route("POST", "/v1/chatwoot", intake.chatwoot, Access.SIGNED if settings.chatwoot_secret else Access.WEBHOOK),
        Route("GET", "/v1/events", feed.stream, Access.PRIVATE),
        Route("GET", "/v1/about", about, Access.PRIVATE),
        Route("GET", "/metrics", make_aiohttp_handler(backend.registry), Access.PRIVATE),
        Route("GET", "/healthz", health, Access.OPEN),
        Route("GET", "/readyz", readiness, Access.OPEN),
        *_console_routes(),
    ]
    check_access = guard(reveal(settings.token), {route.path: route.access for route in routes})
    app = web.Application(middlewares=[_counting(backend.registry, feed), explain_refusals, check_access])
    for route in routes:
        app.router.add_route(route.method, route.path, route.handler)
    app.on_response_prepare.append(add_security_headers)
    app.on_startup.append(start)
    app.on_shutdown.append(stop)
    return app


def _console_routes() -> Iterator[Route]:
    def sending(file: Path) -> Handler:
        content = file.read_bytes()

        async def send(_: web.Request) -> web.Response:
            return web.Response(body=content, content_type=_MEDIA_TYPES[file.suffix], charset="utf-8")

        return send

    for file in CONSOLE.iterdir():
        if file.suffix in _MEDIA_TYPES:
            yield Route(
                "GET", "/" if file.name == "index.html" else f"/console/{file.name}", sending(file), Access.OPEN
            )


def _counting(registry: CollectorRegistry, feed: Feed) -> Middleware:
    requests = Counter("illocute_http_requests", "Requests answered.", ["route", "status"], registry=registry)
    Gauge("illocute_subscribers", "Open event streams.", registry=registry).set_function(lambda: feed.subscribers)

    @web.middleware
    async def count(request: web.Request, handler: Handler) -> web.StreamResponse:
        resource, status = request.match_info.route.resource, HTTPStatus.INTERNAL_SERVER_ERROR.value
        try:
            response = await handler(request)
            status = response.status
            return response
        finally:
            requests.labels(resource.canonical if resource else "other", status).inc()

    return count
