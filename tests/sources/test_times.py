from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from illocute.errors import InvalidMessageError
from illocute_stream.sources.options import DateOrder
from illocute_stream.sources.times import read_time

MOMENTS = st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T14:05:00Z",
        "2026-03-14 14:05:00 UTC",
        "2026-03-14 15:05:00 +0100",
        "2026-03-14 14.05",
        "2026-03-14, 2:05 p.m.",
        "1773497100",
        "3/14/26, 2:05\u202fPM",
        "14/3/2026, 2:05 p.\u00a0m.",
        "14.03.26, 2:05 nachm.",
        "14.3.2026 klo 14.05",
        "14/03/2026 à 14h05",
        "14/03/2026 2:05 da tarde",
        "2026/3/14 下午2:05",
        "2026. 3. 14. 오후 2:05",
        "2026年3月14日 14:05",
        "١٤\u200f/٣\u200f/٢٠٢٦، ٢:٠٥ م",  # noqa: RUF001
        "14:05, 14/03/2026",
        "Sat, 14 Mar 2026 09:05:00 -0500",
        "March 14th, 2026 at 2:05 pm",
        "14-Mar-26 14:05",
    ],
)
def test_spellings_of_one_moment(text):
    assert read_time(text) == datetime(2026, 3, 14, 14, 5, tzinfo=UTC)


@given(MOMENTS, st.sampled_from(DateOrder), st.sampled_from("/.-"), st.sampled_from("yY"), st.booleans())
def test_any_moment_is_read_back_in_a_stated_order(moment, order, mark, year, has_am_pm):
    date = mark.join(f"%{part}" for part in order.replace("y", year))
    text = moment.strftime(f"{date}, {'%I:%M:%S %p' if has_am_pm else '%H:%M:%S'}")
    assert read_time(text, order) == moment.replace(microsecond=0)


@pytest.mark.parametrize("text", ["04/03/2026", "31/31/2026", "14/03/2026 2:05 EST", "14/03/2026 25:00", "46095.5"])
def test_what_is_ambiguous_or_unknown_is_refused(text):
    with pytest.raises(InvalidMessageError, match="timestamp"):
        read_time(text)
