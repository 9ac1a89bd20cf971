"""The command that speaks HTTP."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from illocute_stream.cli import flags

if TYPE_CHECKING:
    from illocute_stream.gateway.backend import Backend
    from illocute_stream.gateway.feed import Feed
    from illocute_stream.settings import Settings


def serve(
    host: Annotated[str | None, Option(help="Any but loopback needs ILLOCUTE_TOKEN.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, Option(help="0 takes any that is free.", show_default="8080")] = None,
    kafka: Annotated[
        str | None, Option(help="Pass messages to the workers behind these brokers.", show_default="tag them here")
    ] = None,
    namespace: flags.Namespace = None,
    model: flags.ModelFolder = None,
    policy: flags.PolicyFile = None,
    split: flags.Split = None,
    redecode_every: flags.RedecodeEvery = None,
    idle_seconds: flags.IdleSeconds = None,
) -> None:
    """Take messages, email and webhooks over HTTP, and show their labels in a live console."""
    import asyncio
    from functools import partial

    from illocute_stream.errors import UsageError
    from illocute_stream.gateway.access import check_exposure
    from illocute_stream.gateway.server import run_server
    from illocute_stream.settings import Settings

    engine = {"policy": policy, "split": split, "redecode_every": redecode_every, "idle_seconds": idle_seconds}
    settings = Settings.read(host=host, port=port, kafka=kafka, namespace=namespace, model=model, **engine)
    if settings.kafka and (given := [name for name, value in engine.items() if value is not None]):
        raise UsageError(f"with Kafka the workers do the tagging, so give --{given[0].replace('_', '-')} to them")
    check_exposure(settings)
    asyncio.run(run_server(settings, partial(_backend, settings)))


def _backend(settings: "Settings", feed: "Feed") -> "Backend":
    if settings.kafka:
        from illocute_stream.gateway.relay import KafkaBackend

        return KafkaBackend(settings, feed)

    flags.start_torch()
    from illocute.model import Model
    from illocute.tagger import Tagger
    from illocute_stream.gateway.embedded import EmbeddedBackend

    tagger = Tagger(Model.load(settings.model), settings.options(), max_conversations=settings.max_conversations)
    return EmbeddedBackend(tagger, feed, settings.learn_seconds)
