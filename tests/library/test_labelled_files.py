import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from illocute.errors import DataError
from illocute.evaluation.ratings import compare, read_ratings
from illocute.records.files import Layout
from illocute.training.corpus import Row, read_conversations

CLEAN = 'conversation_id,speaker,text,act\n7,ana,"Café, please?",request\n8,bo,hm,\n7,bo,ok,1\n'
WANTED = [[Row("7", "Café, please?", "request", "ana"), Row("7", "ok", "1", "bo")], [Row("8", "hm", None, "bo")]]
AS_JSON = [
    {"conversation_id": 7, "speaker": "ana", "text": "Café, please?", "act": "request", "text_raw": "leak"},
    {"conversation_id": 8, "speaker": "bo", "text": "hm", "act": None},
    {"conversation_id": "7", "speaker": "bo", "text": "ok", "act": 1},
]


def read(tmp_path, content, name="labels.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_conversations(tmp_path / name, **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CLEAN),
        ("windows.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("title.csv", "Labels for March,,,\n\n" + CLEAN + ",,,\n"),
        ("names.csv", CLEAN.replace("conversation_id,speaker,text,act", "Ticket ID, Author, Utterance, Label")),
        ("semicolons.csv", CLEAN.replace(",", ";").replace("é;", "é,")),
        ("tabs.txt", CLEAN.replace(",", "\t").replace("é\t", "é,")),
        ("spaces.csv", CLEAN.replace("request", " request ")),
        ("packed.csv.gz", gzip.compress(CLEAN.encode())),
        ("rows.jsonl", "\n\n".join(map(json.dumps, AS_JSON))),
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, name, content):
    assert read(tmp_path, content, name) == WANTED


def test_columns_and_an_encoding_can_be_named(tmp_path):
    content = CLEAN.replace(",act", ",Gold").encode("cp1252")
    assert read(tmp_path, content, layout=Layout({"act": "gold"}, "cp1252")) == WANTED


def test_unrelated_rows_are_each_a_conversation(tmp_path):
    assert len(read(tmp_path, "text,label\na,x\nb,y\n", layout=Layout({"conversation_id": ""}))) == 2


def test_rows_are_kept_by_the_value_of_any_column(tmp_path):
    assert read(tmp_path, CLEAN, where={"speaker": "ana"}) == [WANTED[0][:1]]
    assert read(tmp_path, "\n".join(map(json.dumps, AS_JSON)), where={"conversation_id": "8"}) == WANTED[1:]
    for where, cause in (({"speaker": "cy"}, "no row"), ({"split": "a"}, "no column 'split'")):
        with pytest.raises(DataError, match=cause):
            read(tmp_path, CLEAN, where=where)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "has no rows"),
        ("conversation_id,text,act\n", "has no rows"),
        ("a,b\n1,2\n", "no header names a `text` column"),
        ("conversation_id,text\n1,ok\n", "there is no `act`"),
        ("text,act\nok,a\n", "--column conversation_id= if the rows are unrelated"),
        (CLEAN + ",bo,and,request\n", "line 5: `conversation_id` is empty"),
        (CLEAN + "7,bo,well, yes,accept\n", "line 5: the header has 4 cells, and this row 5"),
        (CLEAN + '7,bo,"well,accept\n7,bo,no,reject\n', "line 5: a quote is not closed"),
        (CLEAN + "7,bo,go,Request\n", "line 5: 'Request' is 'request' on line 2"),
        (CLEAN + "1.23E+11,bo,go,request\n", "line 5: a spreadsheet has rounded"),
        (CLEAN.encode("cp1252"), "not UTF-8: name its encoding"),
        ('{"conversation_id": 1, "text": "a", "act": "b"}\n{"conv', "line 2"),
        ('{"conversation_id": 1, "text": ["a"], "act": "b"}', r"line 1: Expected `str`.*\$.text"),
        ('{"text": ' + "[" * 100_000, "line 1"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_a_fault_is_reported_with_its_place(tmp_path, content, cause):
    with pytest.raises(DataError, match=cause):
        read(tmp_path, content)


@given(
    st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\0\ufeff")), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_table(tmp_path, texts, delimiter):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows(
        [["conversation", "text", "act"], *(["c", text, "a"] for text in texts)]
    )
    assert [row.text for row in read(tmp_path, table.getvalue())[0]] == [text.strip() for text in texts]


def dimensions(tmp_path, content):
    (tmp_path / "ratings.csv").write_text(content)
    return compare(read_ratings(tmp_path / "ratings.csv"))


def test_pe_is_pooled_over_dialogues_and_items_are_counted_within_each(tmp_path):
    rows = ["d1,1,x,a", "d1,1,y,a", "d1,2,x,a", "d1,2,y,b", "d2,1,x,b", "d2,1,y,b", "d2,1,y,b", "d2,2,x,b", "d2,2,y,"]
    [result] = dimensions(tmp_path, "\n".join(["dialog,item,rater,label", *rows]))
    assert (result.overall.items, result.overall.pa, result.overall.pe, result.left_out) == (3, 2 / 3, 0.5, 1)
    assert {name: one.pe for name, one in result.dialogs.items()} == {"d1": 0.625, "d2": 1}


def test_the_same_letters_in_another_unicode_form_are_the_same_label(tmp_path):
    [result] = dimensions(tmp_path, "item,rater,label\n1,x,r\u00e9ply\n\uff11,y,re\u0301ply\n2,x,no\n2,y,\uff4e\uff4f")
    assert (result.overall.items, result.overall.pa) == (2, 1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,x,a\n1,x,b", "line 3: this rater has already given this item another label"),
        ("1,x,yes\n1,y,Yes", "line 3: 'Yes' is 'yes' on line 2"),
        ("1,x,yes\n1,y,yes.", "line 3: 'yes.' is 'yes' on line 2"),
        ("1,x,a\n,y,a", "line 3: `item` is empty"),
        ("1,x,a\n2,y,a", "no item has labels from two raters"),
    ],
)
def test_ratings_that_are_ambiguous_are_refused(tmp_path, rows, cause):
    with pytest.raises(DataError, match=cause):
        dimensions(tmp_path, f"item,rater,label\n{rows}\n")
