"""The `illocute` command.

Each command imports what it needs when it runs, so that `--help` and `send` do not wait for torch.
"""

import logging
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from illocute.errors import IllocuteError
from illocute_stream.cli import data, embedded, evaluation, serving, streaming, topics, training
from illocute_stream.errors import UnavailableError

# Tracebacks with local variables would print people's messages.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    embedded.tag,
    serving.serve,
    streaming.worker,
    streaming.send,
    streaming.tail,
    topics.learn_topics,
    topics.topics,
    data.data,
    training.train,
    training.coherence,
    evaluation.evaluate,
    evaluation.explain,
    evaluation.agreement,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"illocute {version('illocute')}")
        raise typer.Exit


@app.callback()
def _configure(
    verbose: Annotated[bool, typer.Option("--verbose", help="Also log what the Kafka clients do.")] = False,
    _: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version)] = False,
) -> None:
    """Tag live chat and email with dialogue acts."""
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", level=logging.INFO if verbose else logging.WARNING
    )
    logging.getLogger("illocute_stream").setLevel(logging.INFO)
    for library in () if verbose else ("aiokafka", "faust", "gensim", "kafka", "mode"):
        # They log every failed retry of an outage that Illocute reports once, and advice that users cannot take.
        logging.getLogger(library).setLevel(logging.CRITICAL)


def main() -> None:
    # On batches this small, a pool of threads costs more than it saves.
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    try:
        app(prog_name="illocute")
    except IllocuteError as error:
        print(f"illocute: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, UnavailableError) else 2)
