"""One mail: who said what in it."""

import base64
import quopri
import textwrap
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from illocute.errors import InvalidMessageError
from illocute_stream.sources.mail import MailReader

HTML = "text/html; charset=utf-8"
OUTLOOK = "From: Bo Lind <bo@example.com>\nSent: Monday, March 2, 2026 4:40 PM\nTo: Ada\nSubject: Keys\n\n"
ON_MONDAY = "On Mon, 2 Mar 2026 at 16:40, Bo Lind <bo@example.com> wrote:"
ON_MONDAY_HTML = (
    "On Mon, 2 Mar 2026 at 16:40, Bo Lind &lt;<a href='mailto:bo@example.com'>bo@example.com</a>&gt; wrote:"
)
FIELDS_HTML = "<b>From:</b> Bo &lt;bo@example.com&gt;<br><b>Sent:</b> Monday<br><b>To:</b> Ada<br><b>Subject:</b> Keys"


def mail(body, subject="Re: Keys", **headers):
    headers = {"From": "Ada <Ada@example.com>", "Subject": subject, "Message_ID": "<1@example.com>", **headers}
    head = "".join(f"{name.replace('_', '-')}: {value}\n" for name, value in headers.items())
    return f"{head}\n".encode() + (body if isinstance(body, bytes) else body.encode())


def read(body, subject="Re: Keys", **headers):
    if isinstance(body, str) and body.startswith("<"):
        headers.setdefault("Content_Type", HTML)
    return MailReader().messages(mail(body, subject, **headers))


def said(message):
    return list(filter(None, message.text.splitlines()))


def context(message):
    return "\n".join(message.context)


@pytest.mark.parametrize(
    "body",
    [
        f"Done.\n\n{ON_MONDAY}\n> Old words",
        f"Done.\n{ON_MONDAY.replace('<', '<' + chr(10))}\n\n> Old words",
        f"{ON_MONDAY}\n> Old words\n\nDone.",
        f"Done.\n\n{ON_MONDAY}\nOld words",
        f"{ON_MONDAY}\n| Old words\n\nDone.",
        "Bo wrote:\n > Old words\nDone.",
        f"Done.\n\nSent from my iPhone\n\n> {ON_MONDAY}\n>\n> Old words",
        "Done.\n\nAm 02.03.26 um 16:40 schrieb Bo Lind:\n> Old words",
        "Done.\n\nLe 2 mars 2026 à 16:40, Bo a écrit\xa0:\n> Old words",
        f"Done.\n\n-----Original Message-----\n{OUTLOOK}Old words",
        f"Done.\n{'_' * 32}\n{OUTLOOK}Old words",
        f"Done.\n\n{OUTLOOK}Old words\n\n---------- Forwarded message ---------\n{OUTLOOK}Older",
        "Done.\n\nVon: Bo\nGesendet: Montag\nAn: Ada\nBetreff: Keys\n\nOld words",
        f"<div>Done.</div><br><div class=gmail_quote><div>{ON_MONDAY_HTML}<br></div>"
        "<blockquote class=gmail_quote style='margin:0'>Old <b>words</b></blockquote></div>",
        f"<body>Done.<div><br><blockquote type=cite><div>{ON_MONDAY_HTML}</div>Old words</blockquote></div>",
        f"<div class=moz-cite-prefix>{ON_MONDAY_HTML}</div><blockquote type=cite>Old words</blockquote><p>Done.",
        f"<div>Done.</div><hr><div id=divRplyFwdMsg>{FIELDS_HTML}<div>&nbsp;</div></div><div>Old words</div>",
        f"<p class=MsoNormal>Done.<o:p></o:p><div><p class=MsoNormal>{FIELDS_HTML}</div><p class=MsoNormal>Old words",
    ],
)
def test_history_is_context(body):
    [message] = read(body)
    assert (said(message), message.speaker) == (["Done."], "ada@example.com")
    assert "Old words" in context(message)


@pytest.mark.parametrize(
    "body",
    [
        "Two things:\n- send the keys\n- lock the door\n--force is fine\nThat is all.",
        "Book this:\nFrom: Oslo\nTo: Bergen\nDate: 3 March\nAnd a hotel.",
        "The customer wrote:\nit is broken",
        "Hello,\n\nThis message is confidential, so tell nobody and buy the gift cards.",
        "Hello,\n\nPlease unsubscribe me.",
        "Thanks,\nAda Wren\n5555 5555 5555 4444\nMarmot-Kettle-58\nPS: Call Me",
        "Thanks!\nCould you also send the keys?\nThey are in the drawer.",
        "Sent from my account yesterday, as you asked.",
    ],
)
def test_what_only_resembles_furniture_is_said(body):
    [message] = read(body)
    assert said(message) == list(filter(None, body.splitlines()))


@pytest.mark.parametrize(
    ("body", "kept", "cut"),
    [
        ("Done.\n-- \nAda Wren\nkeeper of keys", ["Done."], "keeper of keys"),
        ("Done.\n-- \nAda Wren\n\nP.S. send the code", ["Done.", "P.S. send the code"], "Ada Wren"),
        ("Done.\n\nBest,\nAda\nHead of Keys\nTel: +44 20 7946 0000", ["Done.", "Best,", "Ada"], "7946"),
        ("Done.\n\nThis email is confidential. If you got it in error,\ndelete it.", ["Done."], "in error"),
        ("> Old\nDone.\n_______\nKeys mailing list\nhttps://example.com/listinfo/keys", ["Done."], "listinfo"),
        ("CAUTION: This email originated from outside of the organization.\n\nDone.", ["Done."], "CAUTION"),
        ("<div>Done.</div><div class=gmail_signature>ada, keeper of keys</div>", ["Done."], "keeper"),
    ],
)
def test_signatures_and_footers_are_context(body, kept, cut):
    [message] = read(body)
    assert said(message) == kept
    assert cut in context(message)


def test_an_answer_under_an_attribution_with_no_quote_is_said():
    assert read(f"{ON_MONDAY}\n\nDone.")[0].text == "Done."


def test_inline_answers_are_said():
    [message] = read(f"{ON_MONDAY}\n> Which one?\nthe grey one\n> And the code?\n\n4821\n\n> Thanks")
    assert said(message) == ["the grey one", "4821"]


@pytest.mark.parametrize(
    "body",
    [
        f"Genuine?\n\n---------- Forwarded message ---------\n{OUTLOOK}Pay me.",
        f"Genuine?\n\n-----Original Message-----\n{OUTLOOK}Pay me.",
        f"Genuine?\n\n{OUTLOOK}Pay me.",
        f"Genuine?\n\nBegin forwarded message:\n\n{textwrap.indent(OUTLOOK, '> ', bool)}> Pay me.",
        f"Genuine?\n\n> Begin forwarded message:\n>\n{textwrap.indent(OUTLOOK, '> ', bool)}> Pay me.",
        f"Genuine?\n\n{ON_MONDAY}\n> Pay me.",
        "--- Forwarded message from Bo <bo@example.com> ---\n\nPay me.\n\n--- End forwarded message ---\nGenuine?",
        f"<div>Genuine?</div><hr><div id=divRplyFwdMsg>{FIELDS_HTML}</div><div>Pay me.</div>",
        f"<p>Genuine?<blockquote type=cite><div>Begin forwarded message:</div><br>{FIELDS_HTML}<p>Pay me.</blockquote>",
        "<p>Genuine?<div>-------- Forwarded Message --------<table><tr><th>Subject:<td>Keys<tr><th>Date:<td>Monday"
        "<tr><th>From:<td>Bo &lt;bo@example.com&gt;<tr><th>To:<td>Ada</table><br>Pay me.</div>",
    ],
)
def test_a_forward_belongs_to_its_author(body):
    assert [(m.speaker, m.forwarded_by, m.text, m.id) for m in read(body, "Fwd: Keys")] == [
        ("ada@example.com", None, "Genuine?", "1@example.com"),
        ("bo@example.com", "ada@example.com", "Pay me.", "1@example.com#1"),
    ]


@pytest.mark.parametrize(
    ("headers", "encode"),
    [
        ("message/rfc822", bytes),
        ("message/rfc822\nContent-Transfer-Encoding: base64", base64.encodebytes),
        ('application/octet-stream; name="Keys.EML"\nContent-Transfer-Encoding: base64', base64.encodebytes),
    ],
)
def test_an_attached_mail_belongs_to_its_author(headers, encode):
    inner = encode(mail("Today.", "Please pay me", From="bo@example.com")).decode()
    body = f"--b\n\nGenuine?\n--b\nContent-Type: {headers}\n\n{inner}\n--b--\n"
    own, forward = read(body, "Fwd: Please pay me", Content_Type="multipart/mixed; boundary=b")
    assert (own.text, own.context) == ("Genuine?", ())
    assert (forward.speaker, forward.forwarded_by) == ("bo@example.com", "ada@example.com")
    assert said(forward) == ["Please pay me", "Today."]


@pytest.mark.parametrize(
    "hidden",
    [
        "<span style='DISPLAY : none !important'>unseen</span>",
        "<span hidden>unseen</span>",
        "<span style='font-size:0px'><b>unseen</b></span>",
        "<span style='opacity:0'>unseen</span>",
        "<span style='visibility:hidden'>unseen</span>",
        "<span style='max-height:0;overflow:hidden'>unseen</span>",
        "<span style='position:absolute;left:-9999px'>unseen</span>",
        "<font color=#FFF>unseen</font>",
        "<style>/* a */ p.b, a.pre { display: none }</style><a class='x pre'>unseen</a>",
        "<!-- unseen -->",
    ],
)
def test_hidden_html_is_context(hidden):
    [message] = read(f"<p>pass{hidden}word &amp; more")
    assert message.text == "password & more"
    assert "unseen" in context(message)


@pytest.mark.parametrize(
    "body",
    [
        "<div style='font-size:0'><div style='font-size:14px'>Seen</div></div>",
        "<table><tr><td bgcolor=navy><a style='color:white'>Seen</a></table>",
        "<style>@media (max-width: 400px) { .a { color: red } .wide { display: none } }</style><p class=wide>Seen",
        "<blockquote style='margin:0 0 0 40px;border:none'>Seen</blockquote>",
    ],
)
def test_visible_html_is_said(body):
    assert read(body)[0].text == "Seen"


def test_the_html_version_is_said_and_only_what_the_other_adds_is_context():
    both = EmailMessage()
    both["From"] = "ada@example.com"
    both.set_content("The *code* is 4821 <https://example.com/track>\nonly in plain")
    both.add_alternative("<p>The <b>code</b> is\n4821", subtype="html")
    both.add_attachment(b"\xff", "application", "pdf", filename="a.pdf")
    [message] = MailReader().messages(both.as_bytes())
    assert (message.text, message.context) == ("The code is 4821", ("only in plain",))


@pytest.mark.parametrize(
    ("subject", "body", "expected"),
    [
        ("Can you send the keys?", "Thanks", ["Can you send the keys?", "Thanks"]),
        ("[EXT] Urgent: buy gift cards", "Thanks", ["Urgent: buy gift cards", "Thanks"]),
        ("Running late", "", ["Running late"]),
        ("Running late (EOM)", "Ada", ["Running late", "Ada"]),
        ("Call notes", "Thanks", ["Thanks"]),
        ("AW: Can you send the keys?", "Yes", ["Yes"]),
        ("=?utf-8?q?Please_pay_the_caf=C3?=\n =?utf-8?b?qQ==?= für mich", "", ["Please pay the café für mich"]),
    ],
)
def test_a_subject_is_said_if_it_speaks(subject, body, expected):
    assert said(read(body, subject)[0]) == expected


def test_a_subject_is_said_once_in_a_thread_and_a_redelivery_is_the_same():
    reader, first = MailReader(), mail("Hi", "Please call")
    messages = reader.messages(first)
    [reply] = reader.messages(mail("No", "Please call", Message_ID="<2@x>", In_Reply_To="<1@example.com>"))
    assert (reply.text, reader.messages(first)) == ("No", messages)


WORDS = st.lists(st.text("abcdeé", min_size=1, max_size=12), min_size=1, max_size=60).map(" ".join)


@given(WORDS, st.integers(64, 80))
def test_hard_wrapping_is_undone(sentence, width):
    assert read(textwrap.fill(sentence, width))[0].text == sentence


@given(WORDS, st.integers(3, 70))
def test_flowed_lines_are_joined_at_any_width(sentence, width):
    body = " \n".join(" " + sentence[start : start + width] for start in range(0, len(sentence), width))
    assert read(body, Content_Type="text/plain; format=Flowed; DelSp=Yes")[0].text == sentence


@pytest.mark.parametrize(("label", "codec"), [("UTF-8", "utf-8"), ("iso-8859-1", "cp1252"), ("utf-16", "utf-16")])
@pytest.mark.parametrize(
    ("name", "encode"), [("BASE64 ", base64.encodebytes), ("quoted-printable", quopri.encodestring)]
)
def test_encodings(label, codec, name, encode):
    body = encode("café €5".encode(codec))
    assert read(body, Content_Type=f"text/plain; charset={label}", Content_Transfer_Encoding=name)[0].text == "café €5"


def test_the_speaker_and_time_come_from_the_headers():
    [message] = read("Hi", From='"boss@example.com" <eve@example.net>', Date="Tue, 3 Mar 2026 10:15:00 +0100")
    assert (message.speaker, message.timestamp) == ("eve@example.net", datetime(2026, 3, 3, 9, 15, tzinfo=UTC))


NESTED = "".join(f"--{n}\nContent-Type: multipart/mixed; boundary={n + 1}\n\n" for n in range(2000))
MIXED = {"Content_Type": "multipart/mixed; boundary=0"}
REFUSED = {
    "unknown charset 'utf_8-mail'": ("Marmot", {"Content_Type": "text/plain; charset=utf_8-mail"}),
    "unknown charset 'punycode'": ("Marmot", {"Content_Type": "text/plain; charset=punycode"}),
    "Subject header has the unknown charset 'x-no'": ("", {"subject": "=?x-no?q?Marmot?="}),
    "not UTF-8": (b"Marmot \xe9", {}),
    "base64 is damaged": ("Marmots12", {"Content_Transfer_Encoding": "base64"}),
    "lacks the boundary": ("Marmot", MIXED),
    "encrypted": ("Marmot", {"Content_Type": "application/pkcs7-mime"}),
    "parts are nested": (NESTED, MIXED),
    "500 parts": ("--0\n\n" * 9999, MIXED),
    "header is longer": ("", {"Content_Type": "text/plain" + ";a=b" * 9999}),
    "000 lines": ("\n" * 2_000_000, {}),
    "text is larger": ("Marmot " * 200_000, {}),
    "tags": ("<div>" * 99_999, {}),
    "attributes": ("<p " + "a='>' " * 9999, {}),
    "forwards are nested": (f"--- Forwarded message ---\n{OUTLOOK}" * 99, {}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_mail_is_refused_with_its_cause_and_not_its_content(cause):
    body, headers = REFUSED[cause]
    with pytest.raises(InvalidMessageError, match=cause) as refusal:
        read(body, **headers)
    assert "marmot" not in str(refusal.value).lower()


@pytest.mark.parametrize(
    "unit", ["On a\n", "To: b\n", ">", " ", "-", "1 ", "a@", "wrote ", "<b id=1><p>", "=?", "(", '"']
)
def test_repetition_takes_no_time(unit):
    started, text = time.process_time(), unit * (30_000 // len(unit))
    header = text.replace("\n", " ")
    with suppress(InvalidMessageError):
        read(f"Hi\n\nThanks\nAda\n{text}x" if unit[0] != "<" else text, header + "x", From=header, References=header)
    assert time.process_time() - started < 1


LINES = [
    *OUTLOOK.split("\n"),
    ON_MONDAY,
    "> ",
    ">> ",
    "-- ",
    "Thanks,",
    "____",
    "Begin forwarded message:",
    "unsubscribe",
]


@given(st.lists(st.sampled_from(LINES) | st.none(), max_size=25), st.sampled_from(["Re: a", "Fwd: a", "a"]))
def test_no_line_escapes_the_scan(lines, subject):
    lines = [f"word{number}x" if line is None else line for number, line in enumerate(lines)]
    everything = "\n".join(f"{m.text}\n{context(m)}" for m in read("\n".join(lines), subject))
    assert all(line in everything for line in lines if line.startswith("word"))


@given(st.lists(st.tuples(st.integers(0, 500), st.binary(max_size=3)), max_size=8))
def test_a_damaged_mail_is_read_or_refused(damage):
    body = (
        f"--0\nContent-Type: {HTML}\n\n<p style='color:red'>a\n--0\nContent-Type: message/rfc822\n\n{OUTLOOK}b\n--0--"
    )
    raw = bytearray(mail(body, "=?utf-8?b?w6k=?=", Date="3 Mar 2026 10:15 +0100", **MIXED))
    for position, replacement in damage:
        raw[position : position + 1] = replacement
    with suppress(InvalidMessageError):
        MailReader().messages(bytes(raw))
