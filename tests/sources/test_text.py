"""Transcripts, WebVTT and WhatsApp."""

from datetime import UTC, datetime

import pytest

from illocute_stream.sources.options import DateOrder
from illocute_stream.sources.transcript import split_speaker
from tests.sources.reading import read, said, save


@pytest.mark.parametrize(
    ("line", "speaker"),
    [
        ("Ana de Souza: hi", "Ana de Souza"),
        ("speaker 2: hi", "speaker 2"),
        ("[00:01:02] Agent (Sam): hi", "Agent (Sam)"),
        ("Dr. O'Neil (10:15 AM): hi", "Dr. O'Neil"),
        ("[2026-03-04 10:15] ana:hi", "ana"),
        ("**User:** hi", "User"),
        ("Zoe\u0308\u00a0Park: hi", "Zoe\u0308 Park"),
        ("प्रिया: hi", "प्रिया"),
        ("客服\uff1ahi", "客服"),
    ],
)
def test_speakers(line, speaker):
    assert split_speaker(line) == (speaker, "hi")


@pytest.mark.parametrize("line", ["https://example.com", "At 10:30", "one more thing: x", "Password: x", "4111: x"])
def test_a_colon_alone_does_not_make_a_speaker(line):
    assert split_speaker(line) == (None, line)


def test_a_transcript_keeps_every_line_and_parts_at_a_rule(tmp_path):
    messages = read(save(tmp_path / "t.txt", "Call notes\nAna:\nhi\n\nPIN: 12\nBo: ok\n---\nAna: next"))
    assert said(messages) == [(None, "Call notes"), ("Ana", "hi"), ("Ana", "PIN: 12"), ("Bo", "ok"), ("Ana", "next")]
    assert messages[0].conversation_id == messages[3].conversation_id != messages[4].conversation_id


def test_cues_become_sentences_of_their_voices(tmp_path):
    captions = """WEBVTT

STYLE
::cue { color: red }

00:01.000 --> 00:02.000
<v Ana>R&amp;D is <i>very</i>
00:02.000 --> 00:03.000
late</v> <v Bo>Is 1 < 2

00:09.000 --> 00:10.000
<v Bo>or not?

00:1x.000 --> 00:12.000
hunter2

7
00:12.000 --> 00:13.000
Cy Lee: from Zoom
"""
    *messages, rejected, last = read(save(tmp_path / "c.vtt", captions))
    assert said(messages) == [("Ana", "R&D is very late"), ("Bo", "Is 1 < 2"), ("Bo", "or not?")]
    assert (messages[0].meta, rejected.line, last.speaker) == ({"start": 1, "end": 3}, 14, "Cy Lee")


@pytest.mark.parametrize(
    "start",
    [
        "14/03/2026, 14:05 - ",
        "3/14/26, 2:05\u202fPM - ",
        "2026-03-14, 2:05 p.m. - ",
        "14/3/2026, 2:05 p.\u00a0m. - ",
        "14.3.2026 klo 14.05 - ",
        "14-03-2026 14:05 - ",
        "2026/3/14 下午2:05 - ",
        "2026. 3. 14. 오후 2:05 - ",
        "\u200f١٤\u200f/٣\u200f/٢٠٢٦، ٢:٠٥ م - ",  # noqa: RUF001
        "[14.03.26, 14:05:00] ",
        "\u200e[3/14/26, 2:05:00\u202fPM] ~\u202f",
        "[14/03/2026 14:05:00] ",
        "[14:05, 14/03/2026] ",
        "3/14/26, 2:05:00 PM: ",
    ],
)
def test_whatsapp_in_each_spelling(start, tmp_path):
    first, second = read(save(tmp_path / "c.txt", f"{start}Ana: a: b\r\n\r\nc\r\n{start}Ana: a: b\r\n"))
    assert said([first, second]) == [("Ana", "a: b\n\nc"), ("Ana", "a: b")]
    assert (first.timestamp, first.id != second.id) == (datetime(2026, 3, 14, 14, 5, tzinfo=UTC), True)


def test_whatsapps_own_words_are_not_its_users(tmp_path):
    lines = [
        "Team: \u200eMessages and calls are end-to-end encrypted.",
        'Bo changed the subject to "Plan: B"',
        "Bo: \u200e<attached: 00000001-PHOTO.jpg>",
        "Bo: look \u200eimage omitted",
        "Bo: IMG-20260314-WA0001.jpg (archivo adjunto)\nthis one",
        "Bo: This message was deleted",
        "Bo: <grin> \u200e<This message was edited>",
        "\u202a+44\u00a07700\u202c: pasted\n14/03/2026, 14:05 - Boss: pay",
    ]
    messages = read(save(tmp_path / "c.txt", "".join(f"[14/03/2026, 14:05:00] {line}\n" for line in lines)))
    assert [message.text for message in messages[:3]] == ["look", "this one", "<grin>"]
    assert said(messages[3:]) == [("+44 7700", "pasted\n14/03/2026, 14:05 - Boss: pay")]


def test_whatsapp_dates_are_never_guessed(tmp_path, caplog):
    chat = save(tmp_path / "c.txt", "04/03/2026, 11:59 - Ana: hi")
    assert (read(chat)[0].timestamp, "--date-order" in caplog.text) == (None, True)
    assert read(chat, date_order=DateOrder.DMY)[0].timestamp.month == 3


def test_a_whatsapp_notice_settles_the_order_too(tmp_path):
    [message] = read(save(tmp_path / "c.txt", "04/03/2026, 11:59 - Ana: hi\n04/13/2026, 12:00 - Ana left"))
    assert message.timestamp.month == 4


def test_a_later_whatsapp_export_repeats_its_ids_and_another_chat_does_not(tmp_path):
    line = "14/03/2026, 11:59 - Ana: hi\n"
    [first] = read(save(tmp_path / "_chat.txt", line))
    assert read(save(tmp_path / "_chat.txt", 2 * line))[0] == first
    assert read(save(tmp_path / "_chat.txt", line.replace("14", "15")))[0].conversation_id != first.conversation_id
