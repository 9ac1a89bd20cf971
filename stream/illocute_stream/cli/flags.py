"""The flags that commands share. A setting left out falls back to its `ILLOCUTE_*` variable, in `Settings`."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from illocute.records.files import Layout
from illocute_stream.errors import UsageError
from illocute_stream.sources.options import DateOrder, Format, ReadOptions

if TYPE_CHECKING:
    from illocute.model import Model

LabelledFiles = Annotated[list[Path], Argument(help="Conversations in JSON Lines or CSV.", exists=True)]
LabelsEncoding = Annotated[str | None, Option("--encoding", help="Of the files.", show_default="utf-8")]
Files = Annotated[
    list[Path],
    Argument(help="Files, folders or zip archives of chat or mail; - is standard input.", exists=True, allow_dash=True),
]
FileFormat = Annotated[
    Format | None, Option("--format", help="The files' format.", case_sensitive=False, show_default="recognised")
]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="FIELD=NAME", help="The column or key that holds a field, as in text=Body. Repeatable."),
]
Dates = Annotated[
    DateOrder | None,
    Option("--date-order", help="How to read 04/03/26.", case_sensitive=False, show_default="as the file shows"),
]
Encoding = Annotated[str, Option(help="Of tables, transcripts, WebVTT and WhatsApp exports.")]
Separate = Annotated[bool, Option("--separate", help="Keep files' conversations apart even where their ids are equal.")]
ModelFolder = Annotated[Path | None, Option("--model", help="A model folder.", show_default="the bundled chat model")]
PolicyFile = Annotated[Path | None, Option("--policy", help="A TOML file of alert rules.")]
Split = Annotated[
    bool | None,
    Option("--split/--no-split", help="Split a message into sentences, or take it whole.", show_default="split"),
]
RedecodeEvery = Annotated[int | None, Option(help="Utterances between re-decodes.", show_default="8")]
IdleSeconds = Annotated[float | None, Option(help="Quiet time before a re-decode.", show_default="30")]
AsJson = Annotated[
    bool | None, Option("--json/--readable", help="The form of the output.", show_default="readable on a terminal")
]
Kafka = Annotated[str | None, Option(help="Brokers, as HOST:PORT,HOST:PORT.", show_default="127.0.0.1:9092")]
Namespace = Annotated[str | None, Option(help="The prefix of topics and Redis keys.", show_default="illocute")]


def read_options(
    file_format: Format | None, columns: list[str] | None, dates: DateOrder | None, encoding: str, separate: bool
) -> ReadOptions:
    return ReadOptions(file_format, column_names(columns), dates, encoding, separate)


def layout(columns: list[str] | None, encoding: str | None) -> Layout:
    return Layout(column_names(columns), encoding or Layout.encoding)


def column_names(columns: list[str] | None) -> dict[str, str]:
    return {field.lower(): name for field, name in pairs(columns, "--column", "FIELD=NAME", "text=Body").items()}


def pairs(given: list[str] | None, flag: str, form: str, example: str) -> dict[str, str]:
    parts = [one.partition("=") for one in given or ()]
    if not all(equals for _, equals, _ in parts):
        raise UsageError(f"{flag} takes {form}, as in {flag} {example}")
    return {name.strip(): value for name, _, value in parts}


def start_torch() -> None:
    # The import makes some 300,000 objects that live for good, so looking through them for garbage is wasted.
    gc.disable()
    import torch

    gc.freeze()
    gc.enable()
    torch.set_num_threads(1)  # a process to a core scales better than threads within one


def load_model(folder: Path | None) -> "Model":
    start_torch()
    from illocute.model import Model
    from illocute_stream.settings import Settings

    return Model.load(Settings.read(model=folder).model)
