"""Print the tables of docs/accuracy.md, training what is not in `build/paper`: `python -m paper.tables`."""

from collections.abc import Iterable, Iterator

from paper.runs import Hits, hits_of
from paper.systems import model

CORPORA = ("swda", "mrda", "dailydialog")
# What was tried on each corpus. The validation split chooses among the BiGRUs, and among all.
TRIED = {
    "swda": ("bigru", "bigru-joint", "bigru-taught", "minilm"),
    "mrda": ("bigru", "bigru-plain", "bigru-averaged", "bigru-joint", "bigru-taught", "minilm"),
    "dailydialog": ("bigru", "bigru-joint", "bigru-taught", "minilm", "minilm-context", "roberta"),
}
SYSTEMS = (
    *("dah-crf", "second-seed", "conversation-topics", "manual-topics", "no-dual-attention"),
    *("dah", "sah-crf", "sah", "bidirectional"),
)

Table = Iterator[Iterable[object]]


def _hits(corpus: str, name: str, split: str = "test") -> Hits:
    return hits_of(model(corpus, name), corpus, split)


def _chosen() -> Iterator[tuple[str, str]]:
    for corpus in CORPORA:
        scores = {name: _hits(corpus, name, "validation") for name in TRIED[corpus]}
        yield corpus, max((name for name in scores if "bigru" in name), key=lambda name: scores[name].live.share)
        yield corpus, max(scores, key=lambda name: scores[name].redecoded.share)


def ideas() -> Table:
    yield "Validation", "Model", "Live", "Re-decoded"
    for corpus in CORPORA:
        for name in TRIED[corpus]:
            hits = _hits(corpus, name, "validation")
            yield corpus, name, f"{100 * hits.live.share:.1f}", f"{100 * hits.redecoded.share:.1f}"


def headline() -> Table:
    yield "Test", "Model", "Live", "Re-decoded", "Gain", "Live, without case or punctuation"
    for corpus, name in _chosen():
        hits, plain = _hits(corpus, name), hits_of(model(corpus, name), corpus, "test", unpunctuated=True)
        yield corpus, name, hits.live, hits.redecoded, f"{hits.redecoded - hits.live:+}", plain.live


def systems() -> Table:
    yield "Test", "System", "Live", "Re-decoded", "Re-decoded, less DAH-CRF's"
    for corpus in ("swda", "dailydialog"):
        for name in (*SYSTEMS, *["no-speakers"] * (corpus == "swda")):
            hits = _hits(corpus, name)
            yield corpus, name, hits.live, hits.redecoded, f"{hits.redecoded - _hits(corpus, 'dah-crf').redecoded:+}"


def other_test_sets() -> Table:
    yield "Test", "Model", "Live", "Re-decoded"
    for corpus in ("swda", "swda-43", "swda-joined"):
        hits = _hits(corpus, "dah-crf")
        yield corpus, "dah-crf", hits.live, hits.redecoded
    for corpus, name in _chosen():
        if corpus == "dailydialog":
            hits = hits_of(model(corpus, name), corpus, "test", {"train_overlap": "none"})
            yield "dailydialog, with no overlap", name, hits.live, hits.redecoded


def main() -> None:
    for table in (ideas, headline, systems, other_test_sets):
        for row in table():
            print("|", " | ".join(map(format, row)), "|", flush=True)
        print()


if __name__ == "__main__":
    main()
