"""Print what the measuring commands found."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from illocute.evaluation.kappa import Agreement
from illocute.evaluation.ratings import Dimension
from illocute_stream.cli.output import printable

if TYPE_CHECKING:  # these import torch, which `agreement` need not wait for
    from illocute.evaluation.attention import Explanation
    from illocute.evaluation.scores import Evaluation

_BAR_WIDTH = 20


def print_json(result: object) -> None:
    print(msgspec.json.encode(result).decode())


def print_evaluation(result: "Evaluation") -> None:
    print(f"{printable(result.model)}: {result.utterances:,} utterances in {result.conversations:,} conversations\n")
    _print_table(
        ["labels", "accuracy", "95% interval", "macro F1", "kappa", "calibration error"],
        (
            [
                name.lower(),
                _percent(scores.accuracy),
                _interval(scores.interval),
                _percent(scores.macro_f1),
                _number(scores.kappa, ".3f"),
                _number(scores.calibration_error, ".3f"),
            ]
            for name, scores in result.labellings.items()
        ),
    )
    print(f"\nRe-decoding changes the accuracy by {100 * result.gain:+.1f} ({_interval(result.gain_interval)}).\n")
    _print_table(
        ["act", "rows", "precision", "recall", "F1", "re-decoded: precision", "recall", "F1"],
        (
            [act, f"{live.support:,}"]
            + [_percent(x) for one in (live, result.redecoded.acts[act]) for x in (one.precision, one.recall, one.f1)]
            for act, live in result.live.acts.items()
        ),
    )
    if result.unknown_acts:
        print(printable(f"The model lacks these acts, so they count as wrong: {', '.join(result.unknown_acts)}"))


def print_explanation(explanation: "Explanation") -> None:
    topic = f", topic: {' '.join(explanation.topic)}" if explanation.topic else ""
    print(printable(explanation.text), printable(f"{explanation.act} {explanation.confidence:.0%}{topic}"), sep="\n")
    rows = ([f"  {word.text}", _bar(word.act), _bar(word.topic)] for word in explanation.words)
    _print_table(["", "act attention".ljust(len(_bar(0))), "topic attention".ljust(len(_bar(0)))], rows)
    print()


def agreement_json(dimensions: Sequence[Dimension]) -> dict[str, Any]:
    each = {
        one.name: (msgspec.to_builtins(one.overall) or {}) | {"left_out": one.left_out, "dialogs": one.dialogs}
        for one in dimensions
    }
    return each[dimensions[0].name] if len(each) == 1 else {"dimensions": each}


def print_agreement(dimensions: Sequence[Dimension]) -> None:
    rows = []
    for dimension in dimensions:
        rows.append([dimension.name or "all", *_agreement_cells(dimension.overall)])
        rows += ([f"  {name}", *_agreement_cells(result)] for name, result in dimension.dialogs.items())
    header = ["", "items", "ratings", "PA", "PE", "kappa", "variance", "z", "p", "addendum's: variance", "z", "p"]
    _print_table(header, rows)
    print(
        "\np is one-tailed. Rely on the first (Fleiss, Nee and Landis): the addendum's is too large for skewed labels."
    )
    if left_out := sum(dimension.left_out for dimension in dimensions):
        print(f"Left out, with fewer than two labels: {left_out:,} items.")


def _agreement_cells(result: Agreement | None) -> list[str]:
    formats = [",", ",", ".3f", ".3f", ".3f", *[".3g", ".2f", ".2g"] * 2]
    values = msgspec.structs.astuple(result) if result else [None] * len(formats)
    return list(map(_number, values, formats))


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Plain text, which no terminal's width cuts a figure from."""
    lines = [list(map(printable, row)) for row in (header, *rows)]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        print("  ".join([name.ljust(first), *map(str.rjust, cells, others)]).rstrip())


def _bar(share: float) -> str:
    return f"{share:4.0%} {'#' * round(_BAR_WIDTH * share):{_BAR_WIDTH}}"


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _percent(value: float | None) -> str:
    return _number(value and 100 * value, ".1f")


def _interval(bounds: tuple[float, float] | None) -> str:
    return " to ".join(map(_percent, bounds)) if bounds else "-"
