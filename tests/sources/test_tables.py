import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from illocute_stream.errors import UsageError
from illocute_stream.sources.options import DateOrder, ReadOptions
from tests.sources.reading import read, said, save

CLEAN = 'conversation_id,speaker,timestamp,text\n007,Zoë,2026-03-04 09:15,"Hi, NA"\n007,Bo,2026-03-13 14:05,007\n'
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\r\0\ufeff"), min_size=1).map(str.strip).filter(bool)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Messages\nExported today,,,\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("007,Bo", "\ufeffconversation_id,speaker,timestamp,text\n007,Bo"),
        "sep=;\nTicket ID;AUTHOR;Created At;Body\n007;Zoë;04.03.2026 09:15;Hi, NA\n007;Bo;13.03.2026 14:05;007",
        "Date\tTime\tThread\tFrom\tMessage\n3/4/26\t9:15 AM\t007\tZoë\tHi, NA\n3/13/26\t2:05 PM\t007\tBo\t007",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(content, tmp_path):
    clean = read(save(tmp_path / "t.csv", CLEAN))
    assert (said(clean), clean[0].conversation_id) == ([("Zoë", "Hi, NA"), ("Bo", "007")], "007")
    assert read(save(tmp_path / "t.csv", content)) == clean


@given(st.lists(TEXTS, min_size=1), st.sampled_from(",;\t|"))
def test_any_text_survives(tmp_path, texts, delimiter):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows([("chat_id", "text"), *(("c", text) for text in texts)])
    assert [message.text for message in read(save(tmp_path / "t.csv", table.getvalue()))] == texts


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"c,,hunter2, and more", "this row 4"),
        (b"hunter2", "this row 1"),
        (b",,hunter2", "`conversation_id` is empty"),
        (b"1.23457E+17,,hunter2", "rounded"),
        (b"c,hunter2,hi", "`timestamp`"),
        (b'c,,"hunter2" it is', "quote"),
        (b"c,,hunter2 caf\xe9", "--encoding"),
    ],
)
def test_a_bad_row_is_rejected_alone_with_its_line(row, cause, tmp_path):
    before, rejected, after = read(save(tmp_path / "t.csv", b'chat_id,date,text\nc,,"a\nb"\n' + row + b"\nc,,d"))
    assert (before.text, rejected.line, after.text) == ("a\nb", 4, "d")
    assert cause in rejected.reason
    assert "hunter2" not in repr(rejected)


def test_an_open_quote_tells_which_rows_it_swallowed(tmp_path):
    [rejected] = read(save(tmp_path / "t.csv", 'chat_id,text\nc,"a\nc,b\nc,d\n'))
    assert "lines 2 to 4" in rejected.reason


def test_quotes_in_unquoted_tsv_are_text(tmp_path):
    table = save(tmp_path / "t.tsv", 'chat_id\ttext\nc\t"Soon" they said\nc\t"open\nc\tnext\n')
    assert [message.text for message in read(table)] == ['"Soon" they said', '"open', "next"]


def test_flags_name_columns_and_the_encoding(tmp_path):
    table = save(tmp_path / "t.csv", "Fall;Wer;Nachricht;date\n1;Zoë;Grüße;bald".encode("cp1252"))
    columns = {"conversation_id": "fall", "speaker": "Wer", "text": "Nachricht", "timestamp": ""}
    assert said(read(table, columns=columns, encoding="cp1252")) == [("Zoë", "Grüße")]
    assert "--column text=" in read(table)[0].reason
    assert "'Autor'" in read(table, columns=columns | {"speaker": "Autor"})[0].reason
    with pytest.raises(UsageError, match="the fields are"):
        ReadOptions(columns={"body": "Nachricht"})


def test_dates_that_nothing_settles_are_left_out_with_a_warning(tmp_path, caplog):
    table = save(tmp_path / "t.csv", "chat_id,date,text\nc,04/03/2026,a\nc,2026-03-05,b")
    assert [message.timestamp and message.timestamp.day for message in read(table)] == [None, 5]
    assert "--date-order" in caplog.text
    assert read(table, date_order=DateOrder.MDY)[0].timestamp.month == 4


def test_a_date_against_the_files_order_is_rejected(tmp_path):
    _, rejected = read(save(tmp_path / "t.csv", "chat_id,date,text\nc,13/03/2026,a\nc,03/14/2026,b"))
    assert "order dmy" in rejected.reason


def test_a_table_without_conversations_is_one_and_says_so(tmp_path, caplog):
    first, second = read(save(tmp_path / "t.csv", "role,text\nagent,a\ncustomer,b"))
    assert (first.conversation_id, first.speaker) == (second.conversation_id, "agent")
    assert "one conversation" in caplog.text
