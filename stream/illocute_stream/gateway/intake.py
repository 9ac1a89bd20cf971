"""The ways in. Each turns a body into messages, and answers only when the backend has taken them."""

import asyncio
import codecs
import logging
import time
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

import msgspec
from aiohttp import web

from illocute.errors import InvalidMessageError
from illocute.messages import JSON_FAULTS, Message, parse_message, refusal
from illocute_stream.errors import UnavailableError
from illocute_stream.gateway.answers import RefusalError, answer
from illocute_stream.gateway.backend import Backend
from illocute_stream.gateway.bodies import Bodies
from illocute_stream.gateway.signatures import CHATWOOT, SLACK
from illocute_stream.settings import Settings, reveal
from illocute_stream.sources.chatwoot import messages_from_webhook
from illocute_stream.sources.mail import MailReader
from illocute_stream.sources.slack import messages_from_event

MAX_MESSAGES = 1000
SLACK_SECONDS = 2.5  # Slack allows three, the network's share included
_JSON_LINES = ("application/x-ndjson", "application/jsonl", "application/jsonlines", "application/x-jsonlines")

log = logging.getLogger(__name__)


class Intake:
    def __init__(self, settings: Settings, backend: Backend) -> None:
        self._backend, self._bodies = backend, Bodies(settings.max_body_bytes)
        self._slack_secret = reveal(settings.slack_signing_secret)
        self._chatwoot_secret = reveal(settings.chatwoot_secret)
        self._mail, self._mail_turn = MailReader(), asyncio.Lock()

    async def messages(self, request: web.Request) -> web.Response:
        async with self._bodies.read(request) as body:
            return await self._submit(_parse_all(_records(body, request.content_type)))

    async def email(self, request: web.Request) -> web.Response:
        if request.content_type in ("multipart/form-data", "application/json"):
            raise RefusalError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "send the mail itself, as message/rfc822")
        async with self._bodies.read(request) as body:
            async with self._mail_turn:  # the reader remembers threads
                messages = await asyncio.to_thread(self._mail.messages, body)
            return await self._submit(messages)

    async def slack(self, request: web.Request) -> web.Response:
        """A retry is handled like the first attempt, which may have failed. The engine ignores what it has seen."""
        if self._slack_secret is None:
            raise RefusalError(HTTPStatus.FORBIDDEN, "set ILLOCUTE_SLACK_SIGNING_SECRET to take Slack's events")
        deadline = asyncio.get_running_loop().time() + SLACK_SECONDS
        async with self._bodies.read(request) as body:
            SLACK.verify(self._slack_secret, request.headers, body, time.time())
            try:
                payload = _decode(body, dict[str, Any])
                if payload.get("type") == "url_verification":
                    return answer({"challenge": payload.get("challenge")})
                if payload.get("type") == "app_rate_limited":
                    log.warning("Slack is dropping events, as the workspace is past its hourly limit")
                messages = messages_from_event(payload)
            except InvalidMessageError as error:
                log.warning("An event from Slack was refused: %s", error)
                return answer({"error": str(error)}, HTTPStatus.BAD_REQUEST, {"X-Slack-No-Retry": "1"})
            try:
                async with asyncio.timeout_at(deadline):
                    return await self._acknowledge(messages)
            except TimeoutError:
                raise UnavailableError(f"the event was not taken within {SLACK_SECONDS} s") from None

    async def chatwoot(self, request: web.Request) -> web.Response:
        async with self._bodies.read(request) as body:
            if self._chatwoot_secret is not None:
                CHATWOOT.verify(self._chatwoot_secret, request.headers, body, time.time())
            try:
                messages = messages_from_webhook(_decode(body, dict[str, Any]))
            except InvalidMessageError as error:
                log.warning("An event from Chatwoot was refused: %s", error)
                raise
            return await self._acknowledge(messages)

    async def _submit(self, messages: Sequence[Message]) -> web.Response:
        if (events := await self._backend.submit(messages)) is None:
            return answer({"accepted": len(messages)}, HTTPStatus.ACCEPTED)
        return answer({"accepted": len(messages), "events": events})

    async def _acknowledge(self, messages: Sequence[Message]) -> web.Response:
        """Answer a chat service, which has no use for events and no right to them."""
        if messages:
            await self._backend.submit(messages)
        return answer({"accepted": len(messages)})


def _records(body: bytes, content_type: str) -> Sequence[bytes | msgspec.Raw]:
    body = body.removeprefix(codecs.BOM_UTF8).strip()
    if content_type in _JSON_LINES:
        return [line for line in body.splitlines() if line.strip()]
    if body.startswith(b"["):
        records: list[msgspec.Raw] = _decode(body, list[msgspec.Raw])
        return records
    return [body]


def _parse_all(records: Sequence[bytes | msgspec.Raw]) -> list[Message]:
    """All or none, so that a caller can mend a request and send it again whole."""
    if len(records) > MAX_MESSAGES:
        raise RefusalError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"send at most {MAX_MESSAGES:,} messages at a time")
    messages, rejected = [], []
    for index, record in enumerate(records):
        try:
            messages.append(parse_message(bytes(record)))
        except InvalidMessageError as error:
            hint = " (send JSON Lines as application/x-ndjson)" if "trailing characters" in str(error) else ""
            rejected.append({"index": index, "reason": f"{error}{hint}"})
    if rejected:
        raise RefusalError(HTTPStatus.BAD_REQUEST, f"nothing was taken: {rejected[0]['reason']}", rejected=rejected)
    return messages


def _decode(body: bytes, shape: Any) -> Any:
    try:
        return msgspec.json.decode(body, type=shape)
    except JSON_FAULTS as error:
        raise refusal(error, "the body") from None
