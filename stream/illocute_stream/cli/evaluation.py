"""The commands that measure a model, or people's labels."""

from pathlib import Path
from typing import Annotated

import typer

from illocute_stream.cli import flags

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def evaluate(
    files: flags.LabelledFiles,
    model: flags.ModelFolder = None,
    report: Annotated[Path | None, typer.Option(help="Also write an HTML report here.", dir_okay=False)] = None,
    columns: flags.Columns = None,
    encoding: flags.LabelsEncoding = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Keep only the rows with this value. Repeatable.")
    ] = None,
    unpunctuated: Annotated[
        bool, typer.Option("--unpunctuated", help="Put the text in lower case, without punctuation.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score a model's live and re-decoded labels against labelled conversations, one row as one utterance."""
    from illocute.evaluation import scores
    from illocute.evaluation.labelling import label
    from illocute.evaluation.report import html_report
    from illocute.training.corpus import read_conversations
    from illocute.training.examples import hurried
    from illocute_stream.cli import results
    from illocute_stream.cli.export import page_writer
    from illocute_stream.sources.source import legible

    layout, wanted = flags.layout(columns, encoding), flags.pairs(where, "--where", "NAME=VALUE", "topic=travel")
    conversations = [rows for path in files for rows in read_conversations(path, layout, wanted)]
    loaded = flags.load_model(model)
    scores.check_acts(loaded, [row for rows in conversations for row in rows])
    write = page_writer(report, files)
    labelled = label(loaded, list(map(hurried, conversations)) if unpunctuated else conversations)
    result = scores.evaluate(loaded, labelled)
    if report:
        source = ", ".join(legible(path.name) for path in files) + ", unpunctuated" * unpunctuated
        write(html_report(result, labelled, loaded.topics, source))
    results.print_json(result) if as_json else results.print_evaluation(result)


def explain(
    utterances: Annotated[list[str], typer.Argument(help="A conversation, in which two speakers take turns.")],
    model: flags.ModelFolder = None,
    as_json: AsJson = False,
) -> None:
    """Show how much the act attention and the topic attention give to each word."""
    from illocute.evaluation import attention
    from illocute.training.corpus import Row
    from illocute_stream.cli import results

    rows = [Row("explained", text, None, "AB"[turn % 2]) for turn, text in enumerate(utterances)]
    for explanation in attention.explain(flags.load_model(model), rows):
        results.print_json(explanation) if as_json else results.print_explanation(explanation)


def agreement(
    file: Annotated[
        Path,
        typer.Argument(help="Rows of item, rater and label, and perhaps dialog and dimension.", exists=True),
    ],
    columns: flags.Columns = None,
    encoding: flags.LabelsEncoding = None,
    as_json: AsJson = False,
) -> None:
    """Measure how far raters agree: PA, PE, kappa and its significance, for each dimension and dialogue."""
    from illocute.evaluation.ratings import compare, read_ratings
    from illocute_stream.cli import results

    dimensions = compare(read_ratings(file, flags.layout(columns, encoding)))
    results.print_json(results.agreement_json(dimensions)) if as_json else results.print_agreement(dimensions)
