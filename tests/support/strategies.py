import pytest
from hypothesis import strategies as st
from msgspec import to_builtins

from illocute.messages import Message
from tests.support.models import WORDS

sentences = st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(" ".join)
messages = st.builds(
    Message,
    conversation_id=st.sampled_from(["a", "b", "{c}"]),
    text=st.lists(sentences, max_size=3).map("\n".join),
    speaker=st.sampled_from(["ana", "bo", None]),
    id=st.sampled_from([None, None, None, "1", "2"]),
    final=st.sampled_from([False] * 9 + [True]),
)


def cut(items, data):
    """The items in consecutive batches of drawn sizes."""
    while items:
        size = data.draw(st.integers(1, 12))
        yield items[:size]
        items = items[size:]


def assert_same_events(found, wanted):
    """The same for each conversation, but for rounding and the names of the epochs."""
    found, wanted = (
        sorted(map(to_builtins, events), key=lambda event: (event["conversation_id"], event["seq"]))
        for events in (found, wanted)
    )
    assert len(found) == len(wanted)
    for one, other in zip(found, wanted, strict=True):
        for field in one.keys() - {"event_id", "epoch", "marginals"}:
            close = pytest.approx(other[field], abs=2e-3) if field in ("confidence", "topic") else other[field]
            assert one[field] == close
        for act, probability in one.get("marginals", {}).items():
            assert probability == pytest.approx(other["marginals"].get(act, 0), abs=2e-3)
