"""The commands that make a model."""

import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from illocute_stream.cli import flags
from illocute_stream.errors import UsageError


def train(
    files: Annotated[
        list[Path],
        typer.Argument(help="Labelled JSON Lines or CSV, and TOML recipes, each over the one before.", exists=True),
    ],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The model folder to write.")] = None,
    start: Annotated[
        str | None,
        typer.Option(help="'bundled', 'scratch' or a model folder.", show_default="bundled, or as the recipe says"),
    ] = None,
    validation: Annotated[
        list[Path] | None,
        typer.Option(help="Labelled data for choosing the epoch. Repeatable.", show_default="15% of the data"),
    ] = None,
    columns: flags.Columns = None,
    encoding: flags.LabelsEncoding = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any key of a recipe, as in epochs=3. Repeatable."),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Check the data, and stop.")] = False,
) -> None:
    """Train a model on your own labels. Run it again after an interruption, and it resumes."""
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    from illocute import bundled
    from illocute.network.config import BiGRUConfig
    from illocute.training.data import Data
    from illocute.training.recipe import read_recipe
    from illocute_stream.cli.output import printable

    if not (output or check):
        raise UsageError("name the model's folder with --output")
    recipes = [path for path in files if path.suffix.lower() == ".toml"]
    changes = {
        "train": [{"path": path} for path in files if path not in recipes],
        "validation": validation,
        "columns": flags.column_names(columns),
        "encoding": encoding,
        "start": start or (None if recipes else "bundled"),
        "name": output.resolve().name[:64] if output and not recipes else None,
    }
    given = {key: value for key, value in changes.items() if value}
    recipe = read_recipe(*recipes, given, *map(_setting, settings or ()))

    data = Data.read(recipe)
    for line in (*data.summary(), *(f"Warning: {doubt}" for doubt in data.doubts())):
        print(printable(line), file=sys.stdout if check else sys.stderr)
    if check or not output:
        return

    if isinstance(recipe.network.encoder, BiGRUConfig) and recipe.start in (None, bundled.CHAT):
        flags.start_torch()  # on a busy machine, threads that share such small steps mostly wait for each other
    from illocute.training import trainer  # only now, so that a fault in the data shows at once

    with Progress(*Progress.get_default_columns(), TimeElapsedColumn(), console=Console(stderr=True)) as progress:
        best = trainer.train(recipe, data, output, progress)
    print(f"Wrote {output}, with a validation accuracy of {best.accuracy:.1%}")


def _setting(setting: str) -> dict[str, Any]:
    key, _, value = setting.partition("=")
    for written in (value, f"'{value}'"):  # a shell has taken the quotes off a string
        try:
            return tomllib.loads(f"{key} = {written}")
        except tomllib.TOMLDecodeError:
            continue
    raise UsageError(f"--set takes KEY=VALUE, as in --set epochs=3, and not {setting!r}")


def coherence(
    files: flags.LabelledFiles,
    plot: Annotated[Path | None, typer.Option(help="Draw the curve in this SVG file.", dir_okay=False)] = None,
    columns: flags.Columns = None,
    encoding: flags.LabelsEncoding = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 1,
) -> None:
    """Fit LDA with 10 to 100 topics, and show which number has the highest C_v coherence."""
    from illocute.topics.coherence import choose_topics
    from illocute.training.corpus import read_conversations
    from illocute.training.topic_labels import document
    from illocute_stream.cli.export import page_writer

    layout = flags.layout(["act=", *(columns or ())], encoding)
    write = page_writer(plot, files)
    choice = choose_topics([document(rows) for path in files for rows in read_conversations(path, layout)], seed)
    write(choice.plot())
    print("topics    C_v")
    for count, score in choice.coherence.items():
        print(f"{count:6} {score:6.3f}{'  best' * (count == len(choice.best))}")
