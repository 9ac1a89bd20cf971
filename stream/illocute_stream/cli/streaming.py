"""The commands that talk to Kafka."""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from illocute_stream.cli import flags


def worker(
    kafka: flags.Kafka = None,
    redis: Annotated[str | None, typer.Option(help="A Redis URL.", show_default="redis://127.0.0.1:6379")] = None,
    namespace: flags.Namespace = None,
    model: flags.ModelFolder = None,
    policy: flags.PolicyFile = None,
    split: flags.Split = None,
    redecode_every: flags.RedecodeEvery = None,
    idle_seconds: flags.IdleSeconds = None,
    metrics_port: Annotated[
        int | None, typer.Option(help="Where /healthz and /metrics are.", show_default="the first free from 9464")
    ] = None,
    allow_lossy_redis: Annotated[
        bool | None, typer.Option("--allow-lossy-redis", help="Start even if Redis can lose acknowledged writes.")
    ] = None,
) -> None:
    """Tag the messages topic, keeping state in Redis. Start more workers to scale out."""
    flags.start_torch()
    from illocute_stream.settings import Settings
    from illocute_stream.worker.app import run_worker

    settings = Settings.read(
        kafka=kafka,
        redis=redis,
        namespace=namespace,
        model=model,
        policy=policy,
        split=split,
        redecode_every=redecode_every,
        idle_seconds=idle_seconds,
        metrics_port=metrics_port,
        allow_lossy_redis=allow_lossy_redis,
    )
    # After a failure, Faust's threads would keep a normal exit waiting.
    os._exit(run_worker(settings))


def send(
    files: flags.Files,
    file_format: flags.FileFormat = None,
    columns: flags.Columns = None,
    dates: flags.Dates = None,
    encoding: flags.Encoding = "utf-8",
    separate: flags.Separate = False,
    destination: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the rejections to a file, as JSON Lines.")
    ] = None,
    kafka: flags.Kafka = None,
    namespace: flags.Namespace = None,
    as_json: flags.AsJson = None,
) -> None:
    """Put messages on the messages topic. Prints the records that were rejected, and then exits 1."""
    from illocute.events import Rejected
    from illocute_stream.broker.sending import Sender
    from illocute_stream.cli.export import is_table
    from illocute_stream.cli.output import output_for
    from illocute_stream.errors import UsageError
    from illocute_stream.settings import Settings
    from illocute_stream.sources.reading import read_batches

    if destination and is_table(destination):
        raise UsageError("send has no labels to put in a table: use `illocute tag --output`")
    options, sent = flags.read_options(file_format, columns, dates, encoding, separate), 0
    with closing(Sender(Settings.read(kafka=kafka, namespace=namespace))) as sender:
        try:
            with output_for(files, destination, as_json) as output:
                for batch in read_batches(files, options, output.show_progress):
                    messages = [arrival.message for arrival in batch if not isinstance(arrival, Rejected)]
                    sender.send(messages)
                    sent += len(messages)
                    output.write([arrival for arrival in batch if isinstance(arrival, Rejected)])
        finally:
            typer.echo(f"Sent {sent:,} messages to {sender.topic}", err=True)
    raise typer.Exit(1 if output.rejections else 0)


def tail(
    kafka: flags.Kafka = None,
    namespace: flags.Namespace = None,
    from_start: Annotated[bool, typer.Option("--from-start", help="Begin with the oldest event.")] = False,
    follow: Annotated[bool, typer.Option(help="Wait for new events, or print those there are and exit.")] = True,
    as_json: flags.AsJson = None,
) -> None:
    """Print the workers' events."""
    from illocute_stream.broker.tailing import tail_events
    from illocute_stream.cli.output import Output
    from illocute_stream.settings import Settings

    output = Output(as_json)
    for events in tail_events(Settings.read(kafka=kafka, namespace=namespace), from_start or not follow, follow):
        output.write(events)
