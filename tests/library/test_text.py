import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from illocute.text.pieces import HEAD_PIECES, TAIL_PIECES
from illocute.text.splitting import MAX_UTTERANCE_CHARS, MAX_UTTERANCES, split_utterances
from illocute.text.words import WordCache


@pytest.mark.parametrize(
    "utterances",
    [
        ["hi there.", "my order is late.", "can you check it?"],
        ["sure 🙂", "whats the order number"],
        ["I ❤️ this song so much"],
        ["so what now??", "it is still down"],
        ["run ./configure and then check os.Path in www.example.com/a?b=1"],
        ["Mr. Smith paid 3.50 for it, e.g. by card."],
        ["1. open the lid"],
        ["thanks! :)"],
    ],
)
def test_a_line_splits_into_its_sentences(utterances):
    assert split_utterances(" ".join(utterances)) == utterances


def test_lines_and_sentences_with_no_space_between_are_split():
    assert split_utterances("found it\r\n\r\nIt left today.Do you need more?") == [
        "found it",
        "It left today.",
        "Do you need more?",
    ]


@settings(max_examples=300)
@given(st.text() | st.text("ab A.?!\n\t\"'(1。🙂👍\x00\u00a0"))
def test_splitting_loses_nothing_but_white_space(text):
    utterances = split_utterances(text)
    assert all(utterance.strip() for utterance in utterances)
    assert "".join("".join(utterances).split()) == "".join(text.split())


def test_too_many_lines_are_grouped_and_too_long_a_line_is_cut():
    lines = [f"line {number}" for number in range(MAX_UTTERANCES * 2 + 1)]
    grouped = split_utterances("\n".join(lines))
    assert len(grouped) <= MAX_UTTERANCES
    assert "\n".join(grouped).split("\n") == lines
    assert list(map(len, split_utterances("x" * (MAX_UTTERANCE_CHARS + 5)))) == [MAX_UTTERANCE_CHARS, 5]


def test_a_long_utterance_keeps_both_its_ends(model):
    [[start, first, last, end]] = model.vocabulary.encode(["invoice ?"])
    [ids] = model.vocabulary.encode(["invoice " + "it " * 5000 + "?"])
    assert (len(ids), ids[:2], ids[-2:]) == (HEAD_PIECES + TAIL_PIECES, [start, first], [last, end])


def test_emoji_links_and_handles_are_read_as_their_kind(bundled):
    typed, respelled = bundled.vocabulary.encode(["@ana thanks🙂👍🏽 https://example.com/a", "@ thanks :) +1 http"])
    assert typed == respelled


def test_a_typed_control_token_is_plain_text(bundled):
    [ids] = bundled.vocabulary.encode(["[SEP]"])
    assert ids[-1] not in ids[:-1]


@settings(max_examples=300)
@given(st.lists(st.text() | st.text("ab A@.:/[]\t\x00\x1f\u00a0\u0301\u4e2d🙂"), max_size=4))
def test_remembered_words_give_the_tokenizer_s_own_pieces(tokenizers, texts):
    for tokenizer, cache in tokenizers:
        assert cache.encode(texts) == [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]


@pytest.fixture(scope="module")
def tokenizers(bundled):
    vocabularies = (bundled.vocabulary, bundled.vocabulary.marking_lower_case_starts())
    found = [bundled.detector.tokenizer, *(Tokenizer.from_str(one.to_json()) for one in vocabularies)]
    return [(tokenizer, WordCache(tokenizer)) for tokenizer in found]


def test_the_words_that_are_remembered_are_bounded(bundled, monkeypatch):
    monkeypatch.setattr("illocute.text.words.REMEMBERED_CHARS", 50)
    cache = WordCache(bundled.detector.tokenizer)
    first = cache.encode(["the word"])
    for number in range(100):
        cache.encode([f"the word{number}"])
    assert len(cache._known) < 15
    assert cache.encode(["the word"]) == first


def test_case_can_be_marked_at_the_start_alone(bundled):
    lower, upper, inner = bundled.vocabulary.marking_lower_case_starts().encode(["and so", "And so", "And So"])
    assert lower != upper == inner == bundled.vocabulary.encode(["and so"])[0]
