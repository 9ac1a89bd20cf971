"""A Slack export: listings of users and channels, and a folder for each channel with a file for each day."""

from collections.abc import Iterable
from functools import partial
from pathlib import PurePath
from typing import Any

import msgspec
from msgspec import Struct

from illocute.errors import InvalidMessageError
from illocute.events import Place
from illocute.messages import JSON_FAULTS
from illocute_stream.sources.members import Member
from illocute_stream.sources.records import SLACK_DAY
from illocute_stream.sources.shapes import shaped
from illocute_stream.sources.slack import messages_from_export
from illocute_stream.sources.source import Arrivals, Source, arrivals, label

_CHANNEL_LISTINGS = ("channels.json", "groups.json", "mpims.json", "dms.json")
LISTINGS = (*_CHANNEL_LISTINGS, "users.json", "org_users.json")


class _Listed(Struct):
    id: str
    name: str | None = None


def export_roots(members: Iterable[Member]) -> set[PurePath]:
    """The folders that hold both a listing and channels."""
    paths = [member.path for member in members]
    listed = {path.parent for path in paths if path.name in LISTINGS}
    return listed & {path.parent.parent for path in paths if SLACK_DAY.fullmatch(path.name)}


class SlackExports:
    """Give it the listings before the days. Its methods raise InvalidMessageError for a file that is malformed."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._channels: dict[PurePath, str] = {}

    def read_listing(self, content: bytes, source: Source) -> None:
        for listed in shaped(_decode(content), list[_Listed], "a Slack listing"):
            self._names[listed.id] = listed.name or listed.id
            if source.path.name in _CHANNEL_LISTINGS:
                self._channels[source.path.parent / (listed.name or listed.id)] = listed.id

    def read_day(self, content: bytes, source: Source) -> Arrivals:
        channel = self._channels.get(source.path.parent) or label(source.path.parent)
        for number, record in enumerate(shaped(_decode(content), list[Any], "a day of Slack messages"), 1):
            place = Place(file=source.name, offset=number)
            yield from arrivals(partial(messages_from_export, record, channel, self._names), place)


def _decode(content: bytes) -> object:
    try:
        return msgspec.json.decode(content.decode("utf-8-sig"))
    except JSON_FAULTS:
        raise InvalidMessageError("the JSON is malformed, cut short or not UTF-8") from None
