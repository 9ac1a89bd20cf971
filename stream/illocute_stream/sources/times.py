"""Dates and times as people, phones and spreadsheets spell them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from illocute.engine.inputs import Arrival
from illocute.errors import InvalidMessageError
from illocute.events import Rejected
from illocute.messages import parse_time
from illocute_stream.sources.options import DateOrder
from illocute_stream.sources.source import Arrivals, Source

DIRECTION_MARKS = "\u200e\u200f\u061c\u202a\u202b\u202c\u2066\u2067\u2068\u2069"
NUMERIC_DATE = r"\d{1,4} ?[-/.年년] ?\d{1,2} ?[-/.月월] ?\d{1,4}[.日일]?"

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_DATE = re.compile(rf"{NUMERIC_DATE}|{_DAY}[ /-]{_MONTH}[ ,/-]+\d{{2,4}}|{_MONTH} {_DAY},? \d{{4}}")
_CLOCK = re.compile(r"(\d{1,2})[:.h](\d\d)(?:[:.](\d\d)(?:[.,](\d{1,9}))?)?")
_DOTTED_CLOCK = re.compile(r"[ T,]\d\d\.\d")  # in ISO 8601, 11.59 is a fraction after 11
_ZONE = re.compile(r"(?:utc|gmt|z)$|(?:utc|gmt)?([+-]\d\d:?\d\d)$")
_FILLER = re.compile(r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|t|um|uhr|à|às|a las|klo?|h)\b|[,.\u060c]")
# The hour at which each name for a part of the day starts its twelve hours.
_PERIODS = {
    name: start
    for start, names in {
        0: "am vorm fm ap dop de sa öö pg πμ ص 上午 凌晨 清晨 早上 午前 오전 damanhã damadrugada inthemorning",
        11: "中午",
        12: "pm nachm em ip odp du ch ös ptg μμ م 下午 傍晚 晚上 午後 오후 datarde danoite intheafternoon intheevening",
        18: "night",
    }.items()
    for name in names.split()
}
_PLAIN = str.maketrans("\u00a0\u202f\u2009", "   ", DIRECTION_MARKS)
_MAX_CHARS = 80
_ASK_FOR_ORDER = "say which comes first with --date-order dmy or mdy"


class Dated(NamedTuple):
    """A message, and its time as the file spells it. A time with no message can still show the order of dates."""

    arrival: Arrival | Rejected | None
    time: str = ""


def plain(text: str) -> str:
    """Without the invisible marks and the special spaces that locales put in dates and names."""
    return text.translate(_PLAIN)


def read_time(value: str | float | None, order: DateOrder | None = None) -> datetime | None:
    """Read one time by itself. It is in UTC unless it says otherwise.

    Raises:
        InvalidMessageError: it is not a time, or could be either of two.
    """
    if not isinstance(value, str) or not value:
        return parse_time(value)
    moments = set(_readings(value, order).values())
    if len(moments) > 1:
        raise InvalidMessageError(f"`timestamp` could start with the day or the month: {_ASK_FOR_ORDER}")
    if not moments:
        hint = f", with the date in the order {order}" if order else " (--column timestamp= leaves times out)"
        raise InvalidMessageError(f"`timestamp` is not a date and time in a known spelling{hint}")
    return moments.pop()


def with_times(entries: Iterable[Dated], source: Source) -> Arrivals:
    """Give messages their times, holding them back until a date shows whether the day or the month comes first."""
    order, held = source.options.date_order, list[tuple[Arrival | Rejected, str, bool]]()
    for arrival, time in entries:
        found = {} if order or not time else _readings(time, None)
        if len(found) == 1:
            [order] = found
        if arrival:
            held.append((arrival, time, len(set(found.values())) > 1))
        if held and (order or not held[0][2]):
            yield from (_timed(arrival, time, order) for arrival, time, _ in held)
            held.clear()
    if held:
        source.warn(f"times are left out, as no date shows the order of day and month: {_ASK_FOR_ORDER}")
        yield from (arrival if is_ambiguous else _timed(arrival, time, None) for arrival, time, is_ambiguous in held)


def _timed(arrival: Arrival | Rejected, time: str, order: DateOrder | None) -> Arrival | Rejected:
    if isinstance(arrival, Rejected) or not time:
        return arrival
    try:
        return Arrival(replace(arrival.message, timestamp=read_time(time, order)), arrival.place)
    except InvalidMessageError as error:
        return Rejected.at(arrival.place, str(error))


@lru_cache(maxsize=16)  # neighbours share their minute, and `with_times` asks twice
def _readings(text: str, order: DateOrder | None) -> dict[DateOrder | None, datetime]:
    """The moments that a text can mean, each under the order that it assumes, or under None if it needs none."""
    with suppress(InvalidMessageError):
        if not _DOTTED_CLOCK.search(text) and (moment := parse_time(text)):
            return {None: moment}
    text, found = " ".join(plain(text).lower().split()), {}
    if len(text) <= _MAX_CHARS and (date := _DATE.search(text)):
        for assumed, (year, month, day) in _days(date[0], order).items():
            with suppress(ValueError, KeyError, OverflowError):
                clock = _clock(f"{text[: date.start()]} {text[date.end() :]}")
                found[assumed] = datetime.fromisoformat(f"{year:04}-{month:02}-{day:02}T{clock}").astimezone(UTC)
    return found


def _days(date: str, order: DateOrder | None) -> dict[DateOrder | None, tuple[int, int, int]]:
    numbers = re.findall(r"\d+", date)
    if len(numbers) == 2:
        month = next(number for number, name in enumerate(_MONTHS, 1) if name in date)
        return {None: (_year(numbers[1]), month, int(numbers[0]))}
    first, second, third = map(int, numbers)
    if len(numbers[0]) > 2 or order is DateOrder.YMD:
        return {None: (_year(numbers[0]), second, third)}
    year = _year(numbers[2])
    days = {DateOrder.DMY: (year, second, first), DateOrder.MDY: (year, first, second)}
    return {assumed: day for assumed, day in days.items() if order in (None, assumed)}


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) > 2 else year + (1900 if year >= 69 else 2000)  # POSIX's rule


def _clock(text: str) -> str:
    """In ISO 8601. A word that is not understood raises KeyError, as it may be a zone or mean the afternoon."""
    text, offset = text.strip(), "Z"
    if zone := _ZONE.search(text):
        text, offset = text[: zone.start()], zone[1] or offset
    clock = _CLOCK.search(text)
    hour, minute, second, fraction = clock.groups("0") if clock else ("0",) * 4
    hours = int(hour)
    if period := _FILLER.sub("", _CLOCK.sub(" ", text, count=1)).replace(" ", ""):
        start = _PERIODS[period]
        hours = hours if hours > 12 else (start + (hours - start) % 12) % 24
    return f"{hours:02}:{int(minute):02}:{int(second):02}.{fraction}{offset}"
