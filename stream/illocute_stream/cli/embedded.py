"""The commands that need no server."""

from pathlib import Path
from typing import Annotated

import typer

from illocute_stream.cli import flags


def tag(
    files: flags.Files,
    file_format: flags.FileFormat = None,
    columns: flags.Columns = None,
    dates: flags.Dates = None,
    encoding: flags.Encoding = "utf-8",
    separate: flags.Separate = False,
    destination: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write final labels to a .csv or .tsv file, or events to any other."),
    ] = None,
    model: flags.ModelFolder = None,
    policy: flags.PolicyFile = None,
    split: flags.Split = None,
    redecode_every: flags.RedecodeEvery = None,
    idle_seconds: flags.IdleSeconds = None,
    as_json: flags.AsJson = None,
) -> None:
    """Tag the messages in files, or on standard input as they arrive. Exits 1 if a record was rejected."""
    import torch

    from illocute.model import Model
    from illocute.tagger import Tagger
    from illocute_stream.cli.output import output_for
    from illocute_stream.settings import Settings
    from illocute_stream.sources.reading import read_batches

    settings = Settings.read(
        model=model, policy=policy, split=split, redecode_every=redecode_every, idle_seconds=idle_seconds
    )
    options = flags.read_options(file_format, columns, dates, encoding, separate)
    torch.set_num_threads(1)
    tagger = Tagger(Model.load(settings.model), settings.options())
    with output_for(files, destination, as_json) as output:
        for batch in read_batches(files, options, output.show_progress):
            output.write(tagger.apply(batch) if batch else tagger.idle())
        output.write(tagger.end())
    raise typer.Exit(1 if output.rejections else 0)


def train(
    recipe: Annotated[Path, typer.Argument(help="A TOML recipe.", exists=True, dir_okay=False)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.", file_okay=False)],
) -> None:
    """Train a model. Run it again after an interruption, and it resumes."""
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    from illocute.training import trainer
    from illocute.training.recipe import read_recipe

    with Progress(*Progress.get_default_columns(), TimeElapsedColumn(), console=Console(stderr=True)) as progress:
        best = trainer.train(read_recipe(recipe), output, progress)
    print(f"Wrote {output}, with a validation accuracy of {best.accuracy:.1%}")
