"""The flags that commands share. One left out falls back to its `ILLOCUTE_*` variable, in `Settings`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Files = Annotated[
    list[Path],
    Argument(help="JSON Lines files of messages; - is standard input.", exists=True, dir_okay=False, allow_dash=True),
]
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
