"""Folders, archives, damaged files and progress."""

import gzip
import os
import shutil
import time
from pathlib import Path
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from illocute.events import to_json
from illocute_stream.sources.options import Format
from illocute_stream.sources.reading import read_batches
from tests.sources.reading import read, said, save

INPUTS = Path(__file__).parents[1] / "inputs"
LINE = b'{"conversation_id": "c", "text": "hi"}\n'
SMALL = sorted(path for path in INPUTS.glob("[!.]*") if path.is_file() and path.stat().st_size < 4000)


@pytest.mark.parametrize("root", ["slack_export", ""])
def test_a_zipped_slack_export_reads_like_its_folder(root, tmp_path):
    archive = shutil.make_archive(tmp_path / "export", "zip", INPUTS / root, "." if root else "slack_export")
    assert read(Path(archive)) == read(INPUTS / "slack_export")


def test_a_damaged_day_of_a_slack_export_costs_only_itself(tmp_path):
    export = shutil.copytree(INPUTS / "slack_export", tmp_path / "export")
    save(export / "integration_logs.json", [{"change_type": "added"}])
    day = save(export / "helpdesk/2026-03-01.json", '[{"text": "hunter2')
    rejected, *messages = read(export)
    assert (rejected.file, "hunter2" in rejected.reason, messages) == (str(day), False, read(INPUTS / "slack_export"))


def test_a_whatsapp_zip_is_read_without_its_media(tmp_path, caplog):
    with ZipFile(tmp_path / "chat.zip", "w") as archive:
        archive.writestr("_chat.txt", "[14/03/2026, 14:05:00] Ana: hi")
        archive.writestr("photo.jpg", b"\xff\xd8")
        archive.writestr("__MACOSX/._chat.txt", b"\0")
    assert (said(read(tmp_path / "chat.zip")), "passed over 1 " in caplog.text) == ([("Ana", "hi")], True)


def test_a_maildir_is_recognised(tmp_path):
    save(tmp_path / "cur/1.host:2,S", (INPUTS / "disclaimer.eml").read_bytes())
    (tmp_path / "new").mkdir()
    assert said(read(tmp_path)) == said(read(INPUTS / "disclaimer.eml"))


def test_a_maildirs_name_may_be_any_bytes(tmp_path):
    box = tmp_path / os.fsdecode(b"Entw\xfcrfe")
    save(box / "cur/1.host", "From: a@example.com\n\nHi.")
    save(box / "new/2.host", "Dear diary")
    [[arrival, rejected]] = read_batches([box])
    assert (arrival.place.id != rejected.event_id, rejected.file.endswith("\ufffdrfe/new/2.host")) == (True, True)


def test_a_thread_goes_on_across_eml_files(tmp_path):
    for number in range(3):
        reply = f"In-Reply-To: <{number - 1}@example.com>\n" if number else ""
        save(tmp_path / f"{number}.eml", f"From: a@example.com\nMessage-ID: <{number}@example.com>\n{reply}\nHi.")
    assert [message.conversation_id for message in read(tmp_path)] == ["0@example.com"] * 3


def test_namesakes_stay_apart_and_a_retry_is_the_same(tmp_path):
    first, second = (save(tmp_path / folder / os.fsdecode(b"caf\xe9.txt"), "Ana: hi") for folder in "ab")
    one, other = read(tmp_path)
    assert (one.conversation_id != other.conversation_id, one.id is not None) == (True, True)
    assert read(first, second) == [one, other]


def test_stated_conversations_go_on_across_files_unless_separated(tmp_path):
    days = [save(tmp_path / name, LINE) for name in ("1.jsonl", "2.jsonl")]
    assert len({message.conversation_id for message in read(*days)}) == 1
    assert len({message.conversation_id for message in read(*days, separate=True)}) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(LINE * 3)[:-9], "cut short"),
        (b"PK\x03\x04hunter2", "damaged"),
        ("Ana: hunter2".encode("utf-16"), "--encoding"),
        (b"hunter2 and other prose", "--format"),
    ],
)
def test_an_unreadable_file_is_rejected_and_the_next_is_read(content, cause, tmp_path):
    *_, rejected, message = read(save(tmp_path / "bad", content), save(tmp_path / "good", LINE))
    assert (cause in rejected.reason, "hunter2" in repr(rejected), message.text) == (True, False, "hi")


def test_an_encoding_that_is_right_is_not_blamed_for_an_unknown_format(tmp_path):
    [rejected] = read(save(tmp_path / "notes", "some prose".encode("utf-16")), encoding="utf-16")
    assert "--format" in rejected.reason


def test_a_file_with_no_words_is_reported(tmp_path, caplog):
    assert (read(save(tmp_path / "empty.csv", "")), "no message" in caplog.text) == ([], True)


def test_progress_rises_to_the_end(tmp_path):
    shares, files = [], [save(tmp_path / name, LINE * 5000) for name in "ab"]
    assert sum(map(len, read_batches(files, on_progress=shares.append))) == 10_000
    assert (shares[0] < 0.25, sorted(shares), shares[-1]) == (True, shares, 1)


@pytest.mark.parametrize("sample", SMALL, ids=lambda path: path.name)
@given(data=st.data())
def test_no_damage_crashes_a_reader(sample, tmp_path, data):
    content = sample.read_bytes()
    start = data.draw(st.integers(0, len(content)))
    damaged = content[:start] + data.draw(st.binary(max_size=4)) + content[start + data.draw(st.integers(0, 40)) :]
    to_json(read(save(tmp_path / sample.name, damaged)))


@pytest.mark.parametrize("filler", [" ", "<", "<v ", "1", "a:", '"', "\u200e", "<media ", "\n", "[", "a,"])
def test_long_runs_take_linear_time(filler, tmp_path):
    starts = {
        Format.WHATSAPP: "14/03/2026, 14:05 - Ana: x",
        Format.WEBVTT: "WEBVTT\n\n00:01.000 --> 00:02.000\nx",
        Format.TRANSCRIPT: "Ana",
        Format.CSV: "chat_id,text,date\nc,x,",
        Format.JSON: "",
        None: "",
    }
    began = time.process_time()
    for format_, start in starts.items():
        read(save(tmp_path / "long", start + filler * 50_000 + "x"), format=format_)
    assert time.process_time() - began < 3
