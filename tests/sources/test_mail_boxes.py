"""Many mails: mbox, Maildir and threads."""

import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from illocute.events import Rejected
from illocute_stream.sources.mail import MailReader, boxes, mbox, mime, read_maildir, read_mbox
from illocute_stream.sources.mail.threads import Threads

SEPARATOR = "From ada@example.com Tue Mar  3 09:15:00 2026\n"


class Pipe(io.BytesIO):
    seek = tell = None


def mail(number, body="Hi", headers=""):
    return f"From: ada@example.com\nMessage-ID: <{number}@x>\n{headers}\n{body}\n"


def box(*mails, separator=SEPARATOR, newline="\n"):
    return Pipe("".join(f"{separator}{one}\n" for one in mails).replace("\n", newline).encode())


def texts(arrivals):
    return [arrival.reason if isinstance(arrival, Rejected) else arrival.message.text for arrival in arrivals]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "separator",
    [SEPARATOR, "From - Tue Mar 03 09:15:00 2026\n", "From 17@xxx Tue Mar 03 09:15:00 +0000 2026\n", "From \n"],
)
def test_from_in_a_body_is_neither_a_separator_nor_a_quote(separator, newline):
    mails = mail(1, "From Mon at 9:15 on\nNote: closed"), mail(2, ">From when?\n>>From Monday")
    assert texts(read_mbox(box(*mails, separator=separator, newline=newline), "a")) == [
        "From Mon at 9:15 on\nNote: closed",
        "From when?",
    ]


def test_a_box_with_lone_carriage_returns_is_not_read_as_one_mail():
    [reason] = texts(read_mbox(box(mail(1), mail(2), newline="\r"), "a"))
    assert "CR alone" in reason


def test_content_length_counts_only_when_it_is_right():
    body = f"See:\n\n{SEPARATOR}Note: this"
    mails = (mail(n, body, f"Content-Length: {len(body) + 1}\n") for n in (1, 2))
    assert texts(read_mbox(box(mail(0, "Hi", "Content-Length: 99\n"), *mails), "a")) == ["Hi", body, body]


@given(st.lists(st.lists(st.sampled_from([SEPARATOR, f">{SEPARATOR}", "A: b\n", "\n"])).map("".join), max_size=4))
def test_mboxrd_gives_back_what_was_stored(bodies):
    mails = [mail(1, body) for body in bodies]
    stored = box(*(re.sub(r"(?m)^(?=>*From )", ">", one) for one in mails))
    assert [raw.decode() for _, raw in mbox.split_mbox(stored)] == [f"{one}\n" for one in mails]


def test_bad_mails_are_rejected_with_their_lines_and_the_rest_goes_on(monkeypatch):
    for module in (mbox, mime):
        monkeypatch.setattr(module, "MAX_MAIL_BYTES", 200)
    mails = mail(1, "Hi", "Content-Type: text/plain; charset=no\n"), mail(2, "x" * 99_999), mail(3)
    first, second, third = read_mbox(box(*mails), "a")
    assert (first.file, first.line, second.line, third.place.line) == ("a", 1, 8, 14)
    assert texts([first, second]) == ["the body has the unknown charset 'no'", "the mail is larger than 200 bytes"]


@given(st.permutations(range(7)))
def test_a_thread_in_any_order_is_one_conversation_with_parents_first(order):
    mails = (mail(n, str(n), f"In-Reply-To: <{(n - 1) // 2}@x>\n" if n else "") for n in order)
    arrivals = list(read_mbox(box(*mails), "a"))
    assert {arrival.conversation_id for arrival in arrivals} == {"0@x"}
    assert all(texts(arrivals).index(str((n - 1) // 2)) < texts(arrivals).index(str(n)) for n in range(1, 7))


def test_mails_that_answer_each_other_or_share_an_id_are_all_read():
    mails = mail(1, "a", "References: <2@x>\n"), mail(2, "b", "References: <1@x>\n"), mail(2, "c")
    assert sorted(texts(read_mbox(box(*mails), "a"))) == ["a", "b", "c"]


def test_a_box_is_streamed(monkeypatch):
    monkeypatch.setattr(boxes, "WINDOW_MAILS", 2)
    file = box(*map(mail, range(20)))
    next(read_mbox(file, "a"))
    assert b"<5@x>" in file.read()


def test_a_busy_thread_outlives_those_that_are_forgotten():
    threads = Threads(capacity=8)
    for number in range(100):
        assert threads.begin([f"reply{number}", f"reply{number + 1}"]) == "reply0"
        threads.begin([f"other{number}"])
    assert len(threads._parents) < 10


def test_a_maildir_is_read_in_order_of_delivery_across_its_folders(tmp_path):
    names = ["cur/999999999.a:2,S", ".Sent/cur/1700000001.b", "new/1700000002.c", "tmp/1700000003.d", "cur/.DS_Store"]
    for number, name in enumerate(names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(mail(number, str(number)))
    (tmp_path / "new/1700000009.gone").symlink_to("nowhere")
    assert texts(read_maildir(tmp_path)) == ["0", "1", "2", "cannot read the mail: No such file or directory"]


@pytest.mark.parametrize("start", ["", "\ufeff", "\r\n", SEPARATOR])
def test_an_eml_file_as_people_save_it(start):
    assert [message.text for message in MailReader().messages((start + mail(1)).encode())] == ["Hi"]


def test_what_is_not_mail_is_rejected():
    assert texts(read_mbox(Pipe(b"Dear diary"), "a"))[0].startswith("this is not a mail")
