"""People's labels in the public corpora, as the sets of our acts that each could mean.

An empty set means that the label says nothing about our acts.
"""

import re
from collections.abc import Callable

from chat.passages import Row

_QUESTION = "yes_no_question open_question"
_ASKING = f"{_QUESTION} request"
_ANSWER = "statement accept reject"


def _table(meanings: dict[str, str]) -> Callable[[str], list[str]]:
    """Invert {our acts: their labels}, both space-separated."""
    acts = {label: ours.split() for ours, theirs in meanings.items() for label in theirs.split()}
    return lambda label: acts.get(label, [])


_ami = _table(
    {
        _ANSWER: "inform",
        f"{_ANSWER} acknowledge reaction": "assess",
        "acknowledge accept": "backchannel comment_about_understanding",
        "other acknowledge": "fragment stall",
        "suggestion request statement": "suggest",
        "offer commitment": "offer",
        _ASKING: "elicit_inform elicit_assessment elicit_offer_or_suggestion elicit_comment_understanding",
        "thanks apology greeting closing reaction statement acknowledge": "be_positive",
    }
)
_mrda_general = _table(
    {"statement": "s", "yes_no_question": "qy", "open_question": "qw qo qr qrr", "acknowledge": "b", "other": "%"}
)
_mrda_specific = _table(
    {
        "accept": "aa",
        "reject": "ar",
        "accept statement": "na aap am",
        "reject statement": "ng nd arp",
        "acknowledge": "bk",
        "acknowledge reaction statement": "ba fe",
        "suggestion offer statement": "cs",
        "request suggestion": "co",
        "commitment offer": "cc",
        "apology": "fa",
        "thanks": "ft",
    }
)
_persuasion = _table(
    {
        "greeting acknowledge statement open_question": "greeting",
        "closing thanks statement": "closing",
        "thanks": "thank",
        "acknowledge": "you-are-welcome",
        "acknowledge accept reaction": "acknowledgement",
        "statement": "credibility-appeal logical-appeal emotion-appeal personal-story",
        "statement commitment offer": "self-modeling",
        "accept statement": "positive-to-inquiry",
        "reject statement": "negative-to-inquiry disagree-donation disagree-donation-more",
        "accept commitment": "agree-donation",
        "commitment statement": "provide-donation-amount",
        f"{_ASKING} suggestion": "proposition-of-donation ask-donate-more",
        _ASKING: "task-related-inquiry personal-related-inquiry source-related-inquiry ask-org-info "
        "ask-donation-procedure ask-donation-amount ask-not-donate-reason ask-persuader-donation-intention",
    }
)
_multidogo = _table(
    {
        "statement": "contentonly",
        "accept acknowledge": "confirmation",
        "reject": "rejection",
        "greeting": "openinggreeting",
        "closing": "closinggreeting",
        "thanks": "thankyou",
        f"{_ASKING} statement": "task_request",
    }
)
_sgd = _table(
    {
        "statement request suggestion": "inform inform_intent",
        _ASKING: "request",
        f"{_ASKING} reject": "request_alts",
        "statement suggestion yes_no_question open_question offer": "offer",
        "statement": "inform_count notify_success",
        "statement apology": "notify_failure",
        "statement request yes_no_question": "confirm",
        "closing thanks acknowledge": "goodbye",
        "accept acknowledge": "select",
        "accept": "affirm affirm_intent",
        "reject": "negate negate_intent",
        "thanks acknowledge": "thank_you",
        "offer yes_no_question": "req_more offer_intent",
    }
)
_enron = _table({f"{_ASKING} suggestion offer commitment": "intent"})
_bc3 = _table({_ASKING: "request", "suggestion offer": "propose", "commitment offer": "commit"})
_dailydialog = _table(
    {
        "statement acknowledge greeting closing thanks apology reaction other": "inform",
        _QUESTION: "question",
        "request suggestion offer": "directive",
        "accept reject commitment": "commissive",
    }
)


def _mrda(row: Row) -> list[str]:
    # A tag such as "fh|s^cs.%--" is a floor holder, then a statement that suggests, then a break.
    general, *specific = re.split(r"[:.]", row["act_raw"].split("|")[-1])[0].split("^")
    found = [act for tag in specific for act in _mrda_specific(tag)]
    if general != "s":
        found += _mrda_general(general.rstrip("-"))
    return sorted(set(found or _mrda_general(general)))


MAPPINGS: dict[str, Callable[[Row], list[str]]] = {
    "ami": lambda row: _ami(row["act"]),
    "mrda": _mrda,
    "persuasion": lambda row: _persuasion(row["act"]),
    "multidogo": lambda row: _multidogo(row["act"]),
    "sgd": lambda row: sorted({act for label in row["acts"] for act in _sgd(label)}),
    "enron_intent": lambda row: _enron(row["act"]),
    # For evaluation only.
    "bc3": lambda row: _bc3(row["act"]),
    "dailydialog": lambda row: _dailydialog(row["act"]),
}
