"""Turn utterances into word-piece ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from string import ascii_lowercase
from typing import Self, TypeVar

from tokenizers import Regex, Tokenizer, normalizers
from tokenizers.models import WordPiece
from tokenizers.pre_tokenizers import BertPreTokenizer
from tokenizers.processors import BertProcessing

from illocute.text.words import WordCache

_Piece = TypeVar("_Piece")

# An act shows at the two ends of an utterance, so a long one loses its middle.
HEAD_PIECES, TAIL_PIECES = 44, 20
_HEAD_CHARS, _TAIL_CHARS = 400, 200

# Pretrained vocabularies know no emoji, so each is respelled as it would be typed in ASCII.
_RESPELLINGS = {
    r"\[redacted:\w+\]": " 4821 ",  # a redacted value does what any value does
    r"(?:https?://|www\.)\S+": " http ",
    r"(?<!\w)@\w+": "@",
    "[\U0001f44d\U0001f44c\U0001f197\U0001f4af\u2705\u2714\u2611]+": " +1 ",
    "[\U0001f44e\u274c\U0001f6ab]+": " -1 ",
    "\U0001f44b+": " o/ ",
    "[\U0001f61e-\U0001f62d\U0001f641\U0001f92c\u2639]+": " :( ",
    "[\U0001f3fb-\U0001f3ff\ufe0f]": "",
    "[\U0001f000-\U0001faff\u2600-\u27bf]+": " :) ",
    "[\u2018\u2019]": "'",
}


class Vocabulary:
    """A tokenizer for chat. Its JSON holds every rule, so a saved model reads text as it did in training."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        # Without this, "[SEP]" typed in a message would act as the control token.
        tokenizer.encode_special_tokens = True
        self._words = WordCache(tokenizer) if isinstance(tokenizer.pre_tokenizer, BertPreTokenizer) else None
        self._marks = tokenizer.encode("").ids

    @classmethod
    def adapt(cls, tokenizer: Tokenizer) -> Self:
        """Fit a pretrained model's tokenizer to chat, keeping its ids."""
        respell = [normalizers.Replace(Regex(pattern), typed) for pattern, typed in _RESPELLINGS.items()]
        tokenizer.normalizer = normalizers.Sequence([*respell, *filter(None, [tokenizer.normalizer])])
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return cls(tokenizer)

    @classmethod
    def learn(cls, texts: Iterable[str], size: int = 20_000) -> Self:
        """Keep the commonest repeated words whole, and spell out the rest."""
        normalizer, splitter = normalizers.BertNormalizer(), BertPreTokenizer()
        counts = Counter(
            word for text in texts for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text))
        )
        letters = sorted({letter for word in counts for letter in word})
        words = [word for word, count in counts.most_common(size) if count > 1]
        pieces = dict.fromkeys(["[UNK]", "[CLS]", "[SEP]", *letters, *(f"##{letter}" for letter in letters), *words])
        tokenizer = Tokenizer(WordPiece({piece: index for index, piece in enumerate(pieces)}, unk_token="[UNK]"))
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
        tokenizer.post_processor = BertProcessing(("[SEP]", 2), ("[CLS]", 1))
        return cls.adapt(tokenizer)

    @classmethod
    def from_json(cls, text: str) -> Self:
        # `from_str` would raise a bare Exception.
        return cls(Tokenizer.from_buffer(text.encode()))

    def marking_lower_case_starts(self) -> Self:
        """Make "and so" differ from "And so", which in a transcript tells whether a sentence is going on."""
        marks = [normalizers.Replace(Regex(rf"\A{letter}"), f"~ {letter}") for letter in ascii_lowercase]
        tokenizer = Tokenizer.from_str(self.to_json())
        tokenizer.normalizer = normalizers.Sequence([*marks, tokenizer.normalizer])
        return type(self)(tokenizer)

    def to_json(self) -> str:
        return str(self._tokenizer.to_str())

    def __len__(self) -> int:
        return int(self._tokenizer.get_vocab_size())

    def pieces(self) -> list[str]:
        """Every piece, in order of id."""
        return [self._tokenizer.id_to_token(index) or "" for index in range(len(self))]

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's ids between a start and an end mark, so that none is empty."""
        clipped = list(map(clip, texts))
        if not self._words:
            return [_ends(encoding.ids) for encoding in self._tokenizer.encode_batch_fast(clipped)]
        start, end = self._marks
        return [_ends([start, *pieces, end]) for pieces in self._words.encode(clipped)]

    def offsets(self, clipped: str) -> list[tuple[int, int]]:
        """Where in the text each of `encode`'s pieces is."""
        return _ends(self._tokenizer.encode(clipped).offsets)


def clip(text: str) -> str:
    """As much of a text as is read."""
    return text if len(text) <= _HEAD_CHARS + _TAIL_CHARS else f"{text[:_HEAD_CHARS]} {text[-_TAIL_CHARS:]}"


def _ends(pieces: list[_Piece]) -> list[_Piece]:
    return pieces if len(pieces) <= HEAD_PIECES + TAIL_PIECES else pieces[:HEAD_PIECES] + pieces[-TAIL_PIECES:]
