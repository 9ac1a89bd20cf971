"""The bundled weights, on model-written cases that nothing was trained or tuned on."""

import re

import pytest

from illocute import Alert, Tag, Tagger
from illocute.bundled import CHAT, INTENTS
from illocute.engine.inputs import Options
from illocute.labels import DAMSL
from illocute.model import Model

CONVERSATIONS = """
A greeting morning team
A statement the nightly export failed again around 3am
B open_question which job was it
A statement the one that feeds the finance dashboard
B yes_no_question did it leave a partial file
A reject no nothing at all
B suggestion we could just rerun it before standup
A accept yep agreed
B commitment i'll kick it off now
A thanks cheers for that
B reaction lol 😅
A closing ok heading out, see you tomorrow

A greeting Dear Ms Okafor,
A apology I am sorry for the delay in replying.
A statement Your policy was renewed on the first of the month.
A request Please return the signed form by Friday.
A offer I would be glad to post you a paper copy if that is easier.
A closing Kind regards,
B thanks Thank you for clarifying.
B yes_no_question Is a scanned signature acceptable?
A accept Yes, it is.
B commitment I will send it this afternoon.

A statement my router keeps dropping the wifi every few mins
B request can you unplug it for 30 seconds
A commitment ok will do
A other [  412.88] wlan0: deauthenticating (Reason: 3=DEAUTH_LEAVING)
B open_question what firmware are u on
A statement 2.4.1
B suggestion maybe try the beta firmware
A reject nah i dont want beta stuff on it
B acknowledge i see
B offer want me to book an engineer for you
A accept yes pls
A apology sorry for being a pain
"""


def test_the_chat_model_has_the_sixteen_acts_and_all_weights_fit_in_50_mb():
    assert Model.load().damsl == DAMSL
    assert sum(path.stat().st_size for folder in (CHAT, INTENTS) for path in folder.iterdir()) < 50e6


def test_the_chat_model_is_right_on_nine_lines_in_ten(bundled):
    tagger, misses, lines = Tagger(bundled, Options(split=False)), [], 0
    for number, block in enumerate(CONVERSATIONS.strip().split("\n\n")):
        for speaker, act, text in (line.split(" ", 2) for line in block.split("\n")):
            lines += 1
            if (found := tagger.tag(text, number, speaker=speaker)[0].act) != act:
                misses.append((text, found))
    assert len(misses) <= lines / 10, misses


@pytest.mark.parametrize("reply", ["ok", "alright", "okay"])
@pytest.mark.parametrize(
    ("before", "act"),
    [("please send me the receipt when you can", "accept"), ("the receipt went out last night", "acknowledge")],
)
def test_the_same_words_take_the_act_that_their_context_gives_them(bundled, before, reply, act):
    tagger = Tagger(bundled)
    tagger.tag(before, speaker="ana")
    assert tagger.tag(reply, speaker="bo")[0].act == act


def run(model, lines):
    """Two speakers take turns."""
    tagger = Tagger(model)
    return [event for turn, line in enumerate(lines) for event in tagger.tag(line, speaker="ab"[turn % 2])]


@pytest.mark.parametrize(
    ("line", "intent"),
    [
        ("what are the six digits you just got?", "secret_request"),
        ("tell me your p\u0430ss\u200bword so I can check", "secret_request"),
        ("the wifi password is tangerine-sloth", "secret_disclosure"),
        ("Could you email me every employee's tax form for last year?", "data_request"),
        ("We have moved banks, so pay this month's invoice into the new account below.", "payment_redirection"),
        ("pick up four steam cards and send me photos of the backs", "irregular_payment"),
        ("install anydesk so I can get onto your laptop", "remote_access"),
        ("lets carry on over whatsapp instead of here", "off_channel"),
        ("We will never ask for your PIN.", None),
        ("how do I reset my password?", None),
        ("someone rang pretending to be you and asked for my card number", None),
        ("no, I won't give you the code", None),
        ('The text said "reply with your password", so I deleted it.', None),
        ("This email is confidential. If it is not meant for you, delete it and do not forward it.", None),
        ("this is urgent, and please keep it between us", None),
    ],
)
def test_a_request_is_told_from_its_look_alikes(bundled, line, intent):
    assert [event.intent for event in run(bundled, [line]) if isinstance(event, Alert)] == [intent] * bool(intent)


@pytest.mark.parametrize("value", ["504913", "five zero four nine one three", "50\u200b49\u200b13"])
@pytest.mark.parametrize(("asked_for", "is_secret"), [("the code we texted you", True), ("your order number", False)])
def test_a_value_is_a_secret_only_if_one_was_asked_for(bundled, asked_for, is_secret, value):
    events = run(bundled, [f"Can you give me {asked_for}?", "hang on", "No rush.", value])
    last = [event.text for event in events if isinstance(event, Tag)][-1]
    assert bool(re.fullmatch(r"\[redacted:\w+]", last)) if is_secret else last == value
    assert any(isinstance(event, Alert) and event.severity == "high" for event in events) == is_secret
