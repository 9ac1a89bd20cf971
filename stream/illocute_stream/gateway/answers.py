"""Answers in JSON, refusals included. A refusal gives its cause and never quotes the request."""

from collections.abc import Mapping
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler

from illocute.errors import InvalidMessageError
from illocute.events import to_json
from illocute_stream.errors import UnavailableError

_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}


class RefusalError(Exception):
    def __init__(self, status: HTTPStatus, reason: str, **details: object) -> None:
        super().__init__(reason)
        self.status, self.details = status, details


def answer(content: object, status: int = HTTPStatus.OK, headers: Mapping[str, str] | None = None) -> web.Response:
    return web.Response(body=to_json(content) + b"\n", status=status, headers=headers, content_type="application/json")


def refuse(status: HTTPStatus, reason: object, **details: object) -> web.Response:
    return answer({"error": str(reason), **details}, status, _HEADERS.get(status))


@web.middleware
async def explain_refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except RefusalError as refusal:
        return refuse(refusal.status, refusal, **refusal.details)
    except InvalidMessageError as error:
        return refuse(HTTPStatus.BAD_REQUEST, error)
    except UnavailableError as error:
        return refuse(HTTPStatus.SERVICE_UNAVAILABLE, error)
    except web.HTTPMethodNotAllowed as error:
        return answer({"error": f"use {error.headers['Allow']}"}, error.status, {"Allow": error.headers["Allow"]})
    except web.HTTPNotFound:
        return refuse(HTTPStatus.NOT_FOUND, "there is no such path")
