"""The command that tags with no server."""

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
    flags.start_torch()
    from illocute.tagger import Tagger
    from illocute_stream.cli.output import output_for
    from illocute_stream.settings import Settings
    from illocute_stream.sources.reading import read_batches

    settings = Settings.read(
        model=model, policy=policy, split=split, redecode_every=redecode_every, idle_seconds=idle_seconds
    )
    options = flags.read_options(file_format, columns, dates, encoding, separate)
    tagger = Tagger(flags.load_model(model), settings.options())
    with output_for(files, destination, as_json) as output:
        for batch in read_batches(files, options, output.show_progress):
            output.write(tagger.apply(batch) if batch else tagger.idle())
        output.write(tagger.end())
    raise typer.Exit(1 if output.rejections else 0)
