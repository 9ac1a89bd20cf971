"""The corpus converters, on tiny invented files in each corpus's native format."""

import csv
import gzip
import io
import json
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from illocute.corpora import source as sources
from illocute.corpora.catalogue import CORPORA, SWDA_JOINED, Size, convert
from illocute.corpora.source import CorpusError
from illocute.corpora.swda import clean
from illocute.errors import MissingExtraError
from illocute.training.corpus import read_conversations
from illocute_stream.cli import main


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files, compression="gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(as_bytes(content))
            archive.addfile(member, io.BytesIO(as_bytes(content)))
    return buffer.getvalue()


def table(*records, delimiter=","):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(records)
    return buffer.getvalue()


def fields(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.fixture
def download(tmp_path):
    def write(files):
        for name, content in files.items():
            path = tmp_path / "download" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(as_bytes(content))
        return tmp_path / "download"

    return write


@pytest.fixture
def converted(download, tmp_path):
    def run(corpus, files, source=""):
        corpus = CORPORA[corpus] if isinstance(corpus, str) else corpus
        splits = {}
        for split, size in convert(corpus, download(files) / source, tmp_path / "out").items():
            path = tmp_path / "out" / f"{split}.jsonl.gz"
            splits[split] = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
            assert len(splits[split]) == size.utterances
            assert not size.utterances or len(read_conversations(path)) == size.conversations
        return splits

    return run


@pytest.fixture
def illocute(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["illocute", "data", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def swda_files(*rows, number=2121):
    return {
        "swda/swda-metadata.csv": table(("conversation_no", "topic_description"), (number, "KITES")),
        f"swda/sw00utt/sw_0001_{number}.utt.csv": table(("act_tag", "caller", "text", "trees"), *rows),
    }


INTERRUPTED = swda_files(
    ("+", "B", "-- left over. /"),
    ("sv", "A", "{D Well, } red kites -- *[[check]]"),
    ("b", "B", "# Uh-huh. # /"),
    ("sd@", "A", "cut wrongly /"),
    ("+", "A", "<Cough>."),
    ("+", "A", "-- fly best. /"),
)


def test_swda_gives_a_continuation_its_speakers_act_and_no_raw_text(converted):
    rows = converted("swda", INTERRUPTED)["test"]
    assert fields(rows, "act", "act_43") == [("%", "+"), ("sv", "sv"), ("b", "b"), ("sv", "+"), ("sv", "+")]
    assert rows[-1] == {
        "conversation_id": "sw2121",
        "speaker": "A",
        "text": "fly best.",
        "act": "sv",
        "topic": "KITES",
        "continuation": True,
        "act_43": "+",
        "act_raw": "+",
    }


def test_swda_joins_the_words_of_continuations_when_asked(converted):
    rows = converted(SWDA_JOINED, INTERRUPTED)["test"]
    assert fields(rows, "text", "act") == [("left over.", "%"), ("Well, red kites fly best.", "sv"), ("Uh-huh.", "b")]


def test_swda_clusters_tags(converted):
    acts = {"sd^e": "sd", "qy^d": "qy^d", "qy^d^t": "qy", "nn^e": "ng", "^q^t": "^q", "sd(^q)": "sd", "aa,sv": "aa"}
    acts |= {"qr": "qy", "co": "oo_co_cc", '"': 'fo_o_fw_"_by_bc', "b*": "b"}
    rows = converted("swda", swda_files(*((tag, "A", "Kites. /") for tag in acts)))["test"]
    assert dict(fields(rows, "act_raw", "act")) == acts


@pytest.mark.parametrize(("number", "split"), [(2005, "train"), (4917, "validation"), (2347, "unused")])
def test_swda_follows_the_published_split(converted, number, split):
    assert converted("swda", swda_files(("b", "A", "Yes. /"), number=number))[split]


@pytest.mark.parametrize(
    ("marked", "text"),
    [
        ("{C And } [ it, + {F uh, } it ] so-, soared (( away )) , -/", "And it, uh, it so-, soared away,"),
        ("<Wind> Hold on, <laughter>. / *[[two acts]]", "Hold on."),
        ("the string - ... -/", "the string..."),
        ("<Sneeze> <<Far Off>>. /", "<sneeze> <far off>"),
        ("((  )). /", "<inaudible>"),
    ],
)
def test_swda_text_loses_its_markup(marked, text):
    assert clean(marked) == text


WORDS = ["kite", "Uh-huh", "so-", "it's", "F"]
MARKUP = ["{F", "{D", "}", "[", "+", "]", "((", "))", "/", "-/", "--", "-", "#", "<noise>", "<<far off>>", ",", "."]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(WORDS + MARKUP)), st.sampled_from(["", " *[[a remark]]"]))
def test_swda_cleaning_keeps_every_word_and_no_mark(tokens, comment):
    text = clean(" ".join(tokens) + comment)
    if words := [token for token in tokens if token in WORDS]:
        assert [word.rstrip(",.") for word in text.split(" ")] == words
    else:
        assert re.fullmatch(r"<[a-z ]+>( <[a-z ]+>)*", text)
    assert clean(text) == text


@pytest.mark.parametrize("class_map", ["basic_da_map.txt", "classmaps/map_01b_expanded_w_split"])
def test_mrda_sorts_by_time_and_drops_unlabelled_rows(converted, class_map):
    said = [(10.5, "fh|qy^rt", "so | is it - is it on ?"), (9, "s^bk^t.%--", "right but =="), (11, "%-", "@@ .")]
    said += [(1, "z", "mike check ."), (2, "x", "@reject@"), (3, "", "four two .")]
    files = {
        "data/Bmr013.dadb": "".join(f"{at},20,u{at},A,,{tags},c1,me001,{tags},,,,,\n" for at, tags, _ in said),
        "data/Bmr013.trans": "".join(f"u{at},{text},other\n" for at, _, text in said),
        class_map: "fh|qy^rt\tQ\ns^bk^t.%--\tD\n%-\tD\n",
    }
    assert fields(converted("mrda", files)["unused"], "speaker", "text", "act", "act_general", "act_full") == [
        ("me001", "right but", "D", "s", "bk"),
        ("me001", "so is it is it on?", "Q", "fh", "fh"),
        ("me001", "<inaudible>", "D", "%", "%"),
    ]


def dailydialog_files(**splits):
    """Dialogues are tuples of turns, act codes and a topic code."""

    def columns(dialogues, text_name, suffix):
        return {
            text_name: "".join(" __eou__ ".join(turns) + " __eou__\n" for turns, _, _ in dialogues),
            f"dialogues_act{suffix}.txt": "".join(f"{acts} \n" for _, acts, _ in dialogues),
            f"dialogues_emotion{suffix}.txt": "".join(re.sub(r"\d", "4", acts) + "\n" for _, acts, _ in dialogues),
        }

    whole = [dialogue for dialogues in splits.values() for dialogue in dialogues][::-1]
    files = columns(whole, "dialogues_text.txt", "") | {"dialogues_topic.txt": "\n".join(each[2] for each in whole)}
    return files | {
        f"{split}.zip": zipped(columns(dialogues, f"dialogues_{split}.txt", f"_{split}"))
        for split, dialogues in splits.items()
    }


FERRY = ["When does the ferry leave for the island ?", "At ten past nine ."]
DAILY = {
    "train": [(FERRY, "2 1", "6"), (["Sit down ."], "3", "2")],
    "validation": [(["Is it sore ?", "A bit ."], "2 1", "7")],
    "test": [([FERRY[0].upper(), "At ten past nine!"], "2 4", "6"), ([FERRY[0], "At ten ."], "2 3", "6")],
}


def test_dailydialog_finds_topics_by_text_and_marks_overlap(converted):
    splits = converted("dailydialog", {"daily.zip": zipped(dailydialog_files(**DAILY))}, "daily.zip")
    assert fields(splits["train"], "conversation_id", "speaker", "act", "topic", "emotion") == [
        ("train-00000", "A", "question", "tourism", "happiness"),
        ("train-00000", "B", "inform", "tourism", "happiness"),
        ("train-00001", "A", "directive", "school_life", "happiness"),
    ]
    assert fields(splits["validation"], "topic", "train_overlap") == [("health", "none")] * 2
    assert [row["train_overlap"] for row in splits["test"]] == ["exact", "exact", "near", "near"]


def test_dailydialog_without_the_whole_text_leaves_ambiguous_topics_null(converted):
    files = dailydialog_files(**DAILY)
    del files["dialogues_text.txt"]
    assert [row["topic"] for row in converted("dailydialog", files)["train"]] == [None, None, "school_life"]


def test_dailydialog_mends_its_one_broken_dialogue_and_refuses_others(converted):
    broken = (list("abcdefg"), "1 1 1 1 1 1", "1")
    files = dailydialog_files(**DAILY | {"train": [(["Hi ."], "1", "1")] * 7851 + [broken]})
    assert [row["text"] for row in converted("dailydialog", files)["train"][7851:]] == [*"abcd", "e f", "g"]
    with pytest.raises(CorpusError, match=r"dialogues_train\.txt, line 1: .* differ in number"):
        converted("dailydialog", dailydialog_files(**DAILY | {"train": [broken]}))


def nite(body):
    return f'<nite:root xmlns:nite="http://nite.sourceforge.net/">{body}</nite:root>'


def annotation(tag, label, first, last, inner=""):
    pointer = f'<nite:pointer href="types.xml#id({label})"/>' if label else ""
    return f'<{tag}>{pointer}<nite:child href="words.xml#id({first})..id({last})"/>{inner}</{tag}>'


def test_ami_interleaves_speakers_and_takes_the_innermost_topic(converted):
    spans = [("d1", "a0", "a4"), ("d1", "a5", "a5"), (None, "a6", "a6"), ("d1", "a7", "a7"), ("d1", "a8", "a8")]
    files = {
        "words/M1.A.words.xml": nite(
            '<w nite:id="a0" starttime="1" punc="true">,</w><w nite:id="a1" starttime="2">Which</w><gap nite:id="a2"/>'
            '<w nite:id="a3" starttime="3">U_S_B_</w><w nite:id="a4" punc="true">?</w><vocalsound nite:id="a5"/>'
            '<w nite:id="a6" starttime="9">Hm</w><w nite:id="a7" starttime="10">Why</w><w nite:id="a8">How</w>'
        ),
        "words/M1.B.words.xml": nite('<w nite:id="b0" starttime="4">Pardon</w>'),
        "dialogueActs/M1.A.dialog-act.xml": nite("".join(annotation("dact", *span) for span in spans)),
        "dialogueActs/M1.B.dialog-act.xml": nite(annotation("dact", "d1", "b0", "b0")),
        "topics/M1.topic.xml": nite(annotation("topic", "t1", "a0", "a7", annotation("topic", "t2", "a7", "a7"))),
        "ontologies/da-types.xml": nite('<da-type nite:id="d1" gloss="Elicit-Inform"/>'),
        "ontologies/default-topics.xml": nite('<t nite:id="t1" name="opening"><t nite:id="t2" name="costing"/></t>'),
        "corpusResources/meetings.xml": nite('<meeting observation="M1" visibility="seen" seen_type="development"/>'),
    }
    assert fields(converted("ami", files)["validation"], "speaker", "text", "act", "topic") == [
        ("A", "Which USB?", "elicit_inform", "opening"),
        ("B", "Pardon", "elicit_inform", None),
        ("A", "Why", "elicit_inform", "costing"),
        ("A", "How", "elicit_inform", None),
    ]


def persuasion_files():
    book, buffer = Workbook(), io.BytesIO()
    book.active.append([None, "B2", "B4", "Unit", "er_label_1", "ee_label_1"])
    book.active.append([0, "abc", 0, " How much? ", "ask-donation-amount", None])
    book.active.append([1, "abc", 1, 2, "other", "provide-donation-amount"])
    book.save(buffer)
    return {"300_dialog.xlsx": buffer.getvalue()}


def test_persuasion_takes_the_label_of_the_speakers_role(converted):
    assert fields(
        converted("persuasion", persuasion_files(), "300_dialog.xlsx")["train"], "speaker", "text", "act"
    ) == [
        ("persuader", "How much?", "ask-donation-amount"),
        ("persuadee", "2", "provide-donation-amount"),
    ]


def test_persuasion_names_the_extra_that_it_needs(converted, monkeypatch):
    files = persuasion_files()
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(MissingExtraError, match="corpora"):
        converted("persuasion", files)


def test_multidogo_sorts_turns_and_ignores_the_turn_level_files(converted):
    header = ("conversationId", "turnNumber", "sentenceNumber", "utterance", "intent")
    records = [("c", 10, 0, "ta", "thankyou"), ("c", 2, 0, "a \n\t pie", "orderpie<div>thankyou")]
    records += [("c", 4, 0, "", "rejection"), ("c", 6, 0, "hm", "")]
    files = {
        "splits_annotated_at_sentence_level/fastfood/dev.tsv": table(header, *records, delimiter="\t"),
        "splits_annotated_at_turn_level/fastfood/dev.tsv": "another\tformat\n1\t2\n",
    }
    assert fields(converted("multidogo", files)["validation"], "conversation_id", "text", "act", "intents") == [
        ("fastfood-c", "a pie", "task_request", ["orderpie", "thankyou"]),
        ("fastfood-c", "ta", "thankyou", ["thankyou"]),
    ]


def test_sgd_lists_each_act_once_and_keeps_the_splits_ids_apart(converted):
    frames = [
        {"service": "RentalCars_1", "actions": [{"act": "INFORM"}, {"act": "INFORM"}]},
        {"service": "Hotels_2", "actions": [{"act": "SELECT"}]},
    ]
    turns = [{"speaker": "USER", "utterance": text, "frames": frames} for text in ("A van.", "")]
    dialogues = json.dumps([{"dialogue_id": "1_00000", "turns": turns}])
    splits = converted("sgd", {"dev/dialogues_001.json": dialogues, "test/dialogues_001.json": dialogues})
    assert fields(splits["validation"] + splits["test"], "conversation_id", "speaker", "act", "acts", "topic") == [
        (name, "user", "inform", ["inform", "select"], "rentalcars") for name in ("dev-1_00000", "test-1_00000")
    ]


def bc3_files(*marks):
    senders = ["Ann &lt;ann@example.org&gt;", "bo@example.org", "A. N. &lt;ANN@example.org&gt;"]
    emails = "".join(
        f'<DOC><From>{sender}</From><Text><Sent id="{number}.1"> Q  &amp;amp; A? </Sent></Text></DOC>'
        for number, sender in enumerate(senders, 1)
    )
    labels = "".join(f"<annotation><labels>{each}</labels></annotation>" for each in marks)
    return {
        name: "<root>" + "".join(f"<thread><listno>{n}</listno>{body}</thread>" for n in range(16)) + "</root>"
        for name, body in (("corpus.xml", emails), ("annotation.xml", labels))
    }


def test_bc3_needs_two_annotators_and_breaks_ties_in_order(converted):
    both = '<prop id="1.1"/><req id="1.1"/><prop id="2.1"/><req id="2.1"/><meet id="3.1"/>'
    splits = converted("bc3", bc3_files(both, both, '<prop id="2.1"/><cmt id="3.1"/><cmt id="3.1"/>'))
    assert [len(rows) for rows in splits.values()] == [3, 15, 30]
    assert fields(splits["train"], "speaker", "text", "act", "labels", "sentence_id") == [
        ("P1", "Q & A?", "request", ["propose", "request"], "1.1"),
        ("P2", "Q & A?", "propose", ["propose", "request"], "2.1"),
        ("P1", "Q & A?", "none", ["meeting"], "3.1"),
    ]
    assert splits["train"][2]["annotations"] == [["meeting"], ["meeting"], ["commit"]]


TRAIN, TEST = "Ask0729-fixed.txt", "testSet-qualifiedBatch-fixed.txt"
ENRON = {TRAIN: "No\tIt rained.\n", TEST: "Yes\t Ring\u2028me. \r\n"}


def test_enron_intent_keeps_the_copies_of_a_sentence_in_one_split(converted):
    lines = "".join(f"Yes\tSend form {number}.\nNo\tSEND  FORM {number}\n" for number in range(100))
    held_out = [row["act"] for row in converted("enron_intent", ENRON | {TRAIN: lines})["validation"]]
    assert 0 < len(held_out) < 50
    assert held_out == ["intent", "none"] * (len(held_out) // 2)


@pytest.mark.parametrize(
    ("files", "source"),
    [
        ({f"a/b/{name}": text for name, text in ENRON.items()}, ""),
        ({"all.zip": zipped({f"../../{name}": text for name, text in ENRON.items()})}, "all.zip"),
        ({"all.tar.xz": tarred(ENRON, "xz")}, "all.tar.xz"),
        ({"all.tgz": tarred({"inner.zip": zipped(ENRON), "._inner.zip": "not a zip"})}, "all.tgz"),
        ({"all.zip": zipped(ENRON), **ENRON}, ""),
    ],
    ids=["deep folder", "zip with names that climb", "tar", "zip in a tar", "archive beside its contents"],
)
def test_any_packing_gives_the_same_rows_and_nothing_is_extracted(converted, tmp_path, files, source):
    rows = converted("enron_intent", files, source)["test"]
    assert rows == [{"conversation_id": "test-0000", "speaker": "A", "text": "Ring\u2028me.", "act": "intent"}]
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == len(files) + 3


@pytest.mark.parametrize("corpus", CORPORA)
def test_another_download_is_refused(converted, tmp_path, corpus):
    with pytest.raises(CorpusError, match=r"found no .* in .*download: it is another corpus"):
        converted(corpus, {"notes.txt": "hello"})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("corpus", "files", "message"),
    [
        ("enron_intent", {TRAIN: ENRON[TRAIN]}, f"found no {TEST}"),
        ("enron_intent", ENRON | {TEST: "Maybe\tso"}, f"{TEST} .* sentence 1 does not start with Yes or No"),
        ("enron_intent", ENRON | {TEST: b"No\t\xff"}, f"{TEST} .* can't decode"),
        ("enron_intent", {TRAIN: "", TEST: ""}, "no labelled utterance"),
        ("enron_intent", ENRON | {f"old/{TEST}": "No\tOther."}, "differ: give a source with only one"),
        ("enron_intent", {"a.zip": zipped(ENRON)[:-30]}, r"cannot read .*a\.zip"),
        ("enron_intent", {"a.tar.gz": tarred(ENRON)[:-60]}, r"cannot read .*a\.tar\.gz"),
        ("enron_intent", {"a.zip": zipped(ENRON, zipfile.ZIP_BZIP2)}, "unpack it first"),
        ("swda", INTERRUPTED | {"swda/swda-metadata.csv": "a,b\n1,2"}, r"metadata\.csv .* no 'conversation_no'"),
        ("sgd", {"dev/dialogues_001.json": "[{}]"}, r"dialogues_001\.json .* `dialogue_id`"),
        ("bc3", bc3_files() | {"corpus.xml": "<root>"}, r"corpus\.xml is not in the corpus's format"),
        ("persuasion", {"300_dialog.xlsx": "<html>"}, r"cannot read .*300_dialog\.xlsx"),
        ("dailydialog", dailydialog_files(**DAILY) | {"dialogues_act.txt": "1"}, "1 lines for 5 dialogues"),
    ],
)
def test_a_bad_download_is_named_with_the_cause(converted, corpus, files, message):
    with pytest.raises(CorpusError, match=message):
        converted(corpus, files)


@pytest.mark.parametrize(
    ("limit", "value", "corpus", "files"),
    [
        ("MAX_FILE_BYTES", 10_000, "enron_intent", {"a.zip": zipped({TRAIN: bytes(10_001)})}),
        ("MAX_FILE_BYTES", 10_000, "persuasion", {"300_dialog.xlsx": zipped({"sheet.xml": bytes(10_001)})}),
        ("MAX_UNPACKED_BYTES", 10_000, "enron_intent", {"a.tgz": tarred({"a": bytes(6000), "b": bytes(6000)})}),
        ("MAX_NESTING", 1, "enron_intent", {"a.zip": zipped({"b.zip": zipped(ENRON)})}),
    ],
)
def test_an_archive_past_a_limit_is_refused(converted, monkeypatch, limit, value, corpus, files):
    monkeypatch.setattr(sources, limit, value)
    with pytest.raises(CorpusError, match="more than"):
        converted(corpus, files)


def test_a_failed_write_leaves_the_earlier_output_whole(download, tmp_path, monkeypatch):
    output, write = tmp_path / "out", Path.write_bytes
    convert(CORPORA["enron_intent"], download(ENRON), output)
    before = {path: path.read_bytes() for path in output.iterdir()}
    changed = download(ENRON | {TRAIN: "Yes\tPay up.\n"})

    def fill_the_disk(path, data):
        if path.name.startswith("test"):
            raise OSError(28, "No space left on device")
        write(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(CorpusError, match=r"cannot write to .*No space"):
        convert(CORPORA["enron_intent"], changed, output)
    assert {path: path.read_bytes() for path in output.iterdir()} == before


def test_sizes_are_compared_by_what_is_known():
    assert Size(2, 9).matches(Size(2, 9))
    assert Size(2, 9).matches(Size(2, None))
    assert not Size(2, 8).matches(Size(2, 9))


def test_the_command_reports_counts_credit_licence_and_what_is_missing(illocute, download, tmp_path):
    status, out, err = illocute("swda", download(INTERRUPTED), "--output", tmp_path / "out", "--join-continuations")
    assert status == 0
    assert re.search(r"test\.jsonl\.gz +1 +3\n", out)
    assert all(words in out for words in ("Jurafsky", "CC BY-NC-SA 3.0", "non-commercial use only"))
    assert "test differs from the complete corpus, which has 19 conversations and 4,186 utterances" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["swbd"], "unknown corpus"), (["ami", "--join-continuations"], "only for swda"), (["ami"], "does not exist")],
)
def test_the_command_explains_a_mistake(illocute, tmp_path, arguments, message):
    status, _, err = illocute(*arguments, tmp_path / "absent", "--output", tmp_path / "out")
    assert status == 2
    assert message in err


def test_the_help_names_every_corpus(illocute):
    assert set(CORPORA) <= set(re.findall(r"\w+", illocute("--help")[1]))


def test_converting_does_not_import_torch(download, tmp_path):
    script = "import sys; sys.modules['torch'] = None; from illocute_stream.cli import main; main()"
    arguments = ["data", "enron_intent", download(ENRON), "--output", tmp_path / "out"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, capture_output=True, timeout=60)
