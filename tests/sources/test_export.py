import csv
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from illocute import Revision, Tag, Tagger, to_json
from illocute_stream.cli.export import inert, saving
from illocute_stream.errors import UsageError
from tests.sources.reading import save
from tests.support.samples import traffic


def exported(path, events):
    with saving(path, []) as write:
        for event in events:
            write([event])
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_table_has_the_final_labels_in_input_order(model, tmp_path):
    events = list(Tagger(model).tag_many(traffic(80, 3)))
    tags = [event for event in events if isinstance(event, Tag)]
    acts = {(tag.conversation_id, tag.index): tag.act for tag in tags}
    for revision in (event for event in events if isinstance(event, Revision)):
        acts |= {(revision.conversation_id, change.index): change.to for change in revision.changes}
    rows = exported(tmp_path / "labels.csv", events)
    assert [row["act"] for row in rows] == list(acts.values()) != [row["live_act"] for row in rows]
    assert [row["live_act"] for row in rows] == [tag.act for tag in tags]


def test_an_alert_is_beside_its_utterance(bundled, tmp_path):
    messages = [{"conversation_id": "c", "text": text} for text in ("My card is 5555 5555 5555 4444", "Bye.")]
    rows = exported(tmp_path / "labels.csv", Tagger(bundled).tag_many(messages))
    assert [row["alerts"].partition(":")[0] for row in rows] == ["secret_disclosure", ""]


def test_no_cell_is_a_formula(model, tmp_path):
    events = Tagger(model).tag("=A1", "@c", speaker="+44", id="-1", role=" =B", forwarded_by="\t=C")
    [row] = exported(tmp_path / "labels.csv", events)
    names = ("text", "conversation_id", "speaker", "message_id", "role", "forwarded_by")
    assert {row[name][0] for name in names} == {"'"}


@given(st.text('=+-@;\t\r\n "a'))
def test_no_other_delimiter_uncovers_a_formula(text):
    assert inert(text).replace("'", "") == text
    assert not any(part.lstrip(' "').startswith(tuple("=+-@")) for part in re.split("[;\t\r\n]", inert(text)))


def test_any_other_name_gets_json_lines(model, tmp_path):
    events = Tagger(model).tag("Hi. Bye.")
    with saving(tmp_path / "events.jsonl", []) as write:
        write(events)
    assert (tmp_path / "events.jsonl").read_bytes().splitlines() == list(map(to_json, events))


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_never_overwritten(link, tmp_path):
    chat = save(tmp_path / "in/chat.csv", "text\nhi")
    link(chat, alias := tmp_path / "alias.csv")
    for output, given_ in [(chat, chat), (alias, chat), (alias, chat.parent), (chat.parent / "new.csv", chat.parent)]:
        with pytest.raises(UsageError, match="input"), saving(output, [given_]):
            pass
    assert chat.read_text() == "text\nhi"
