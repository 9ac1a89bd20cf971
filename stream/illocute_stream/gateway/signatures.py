"""Webhook signatures: an HMAC-SHA256 of the time of sending and the exact body."""

import hmac
import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import NamedTuple

from illocute_stream.gateway.access import is_same
from illocute_stream.gateway.answers import RefusalError

MAX_AGE_SECONDS = 300


class Scheme(NamedTuple):
    timestamp_header: str
    signature_header: str
    preamble: str  # what is signed before the body, with a place for the timestamp
    prefix: str  # of the signature's hexadecimal digits

    def sign(self, secret: str, timestamp: str, body: bytes) -> str:
        signed = self.preamble.format(timestamp).encode() + body
        return self.prefix + hmac.digest(secret.encode(), signed, "sha256").hex()

    def verify(self, secret: str, headers: Mapping[str, str], body: bytes, now: float) -> None:
        timestamp, signature = headers.get(self.timestamp_header, ""), headers.get(self.signature_header, "")
        if not re.fullmatch(r"[0-9]{1,12}", timestamp):
            reason = f"{self.timestamp_header} is missing, or is not in seconds since 1970"
        elif not is_same(signature, self.sign(secret, timestamp, body)):
            reason = f"{self.signature_header} does not match the secret and the body"
        elif abs(now - int(timestamp)) > MAX_AGE_SECONDS:
            reason = f"{self.timestamp_header} is more than {MAX_AGE_SECONDS} s from this server's clock"
        else:
            return
        raise RefusalError(HTTPStatus.UNAUTHORIZED, reason)


SLACK = Scheme("X-Slack-Request-Timestamp", "X-Slack-Signature", "v0:{}:", "v0=")
CHATWOOT = Scheme("X-Chatwoot-Timestamp", "X-Chatwoot-Signature", "{}.", "sha256=")
