"""Who may call what.

With a token, knowing it is the proof. Without one, being on this machine is, and so whatever can be borrowed by
someone elsewhere is refused: a browser's request for another site, a name rebound to loopback, and a proxy.
"""

import hmac
import ipaddress
import re
from collections.abc import Mapping
from enum import Enum, auto
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from illocute_stream.errors import UsageError
from illocute_stream.gateway.answers import RefusalError
from illocute_stream.settings import Settings, reveal

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Server": "illocute",
}
_AUTHORITY = re.compile(r"(?:\[(?P<ipv6>[^]]+)]|(?P<name>[^:]+))(?::\d+)?")
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")


class Access(Enum):
    OPEN = auto()  # holds nobody's data
    PRIVATE = auto()
    WEBHOOK = auto()  # private, but the sender may be unable to set a header, so the URL can hold the token
    SIGNED = auto()  # the handler checks a signature


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_exposure(settings: Settings) -> None:
    if not (settings.token or is_loopback(settings.host)):
        raise UsageError(
            f"listening on {settings.host or 'every address'} would show conversations to the network: "
            "set ILLOCUTE_TOKEN, for instance to the output of `openssl rand -hex 32`"
        )
    if (token := reveal(settings.token)) and not re.fullmatch(r"[!-~]+", token):
        raise UsageError("ILLOCUTE_TOKEN must be printable ASCII without spaces, to fit in a header")


def guard(token: str | None, rules: Mapping[str, Access]) -> Middleware:
    """`rules` are by path, and a path without one is private."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        access = rules.get(request.path, Access.PRIVATE)
        if access is not Access.OPEN and _is_from_another_site(request):
            raise RefusalError(HTTPStatus.FORBIDDEN, "requests from other sites are refused")
        if token is None and access is not Access.SIGNED:
            _require_local(request)
        if token is not None and access in (Access.PRIVATE, Access.WEBHOOK):
            _require_token(request, token, may_be_in_url=access is Access.WEBHOOK)
        return await handler(request)

    return check


async def add_security_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def is_same(given: str, wanted: str) -> bool:
    """Compare with a secret, in a time that does not tell how much was right."""
    return given.isascii() and hmac.compare_digest(given, wanted)


def _is_from_another_site(request: web.Request) -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    # Browsers send that header only to loopback and over TLS.
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("Host")


def _require_local(request: web.Request) -> None:
    authority = _AUTHORITY.fullmatch(request.headers.get("Host", ""))
    is_local = authority and is_loopback(authority["ipv6"] or authority["name"])
    if not is_local or any(header in request.headers for header in _PROXY_HEADERS):
        raise RefusalError(HTTPStatus.FORBIDDEN, "set ILLOCUTE_TOKEN to serve under another name or behind a proxy")


def _require_token(request: web.Request, token: str, may_be_in_url: bool) -> None:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        given = request.query.get("token", "") if may_be_in_url else ""
    if not is_same(given.strip(), token):
        raise RefusalError(HTTPStatus.UNAUTHORIZED, "send the server's token as `Authorization: Bearer TOKEN`")
