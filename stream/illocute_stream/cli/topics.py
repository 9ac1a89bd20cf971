"""The commands for topics."""

import json
from typing import Annotated

import typer

from illocute_stream.cli import flags

Redis = Annotated[str | None, typer.Option(help="A Redis URL.")]


def learn_topics(
    kafka: flags.Kafka = None,
    redis: Redis = None,
    namespace: flags.Namespace = None,
    model: flags.ModelFolder = None,
    learn_seconds: Annotated[float | None, typer.Option(help="Time between updates.", show_default="60")] = None,
) -> None:
    """Keep the topics learning from the tags, and publish snapshots that the workers adopt."""
    from illocute_stream.learner.service import LearnerService
    from illocute_stream.settings import Settings

    settings = Settings.read(kafka=kafka, redis=redis, namespace=namespace, model=model, learn_seconds=learn_seconds)
    LearnerService(settings).run()


def topics(
    redis: Redis = None,
    namespace: flags.Namespace = None,
    model: flags.ModelFolder = None,
    words: Annotated[int, typer.Option(min=1, help="How many words of each topic to show.")] = 8,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
) -> None:
    """List the topics with their shares and words: the latest snapshot if Redis is given, or else the model's own."""
    from illocute.topics.lda import TopicModel
    from illocute_stream.cli.output import printable
    from illocute_stream.learner.snapshots import Snapshots
    from illocute_stream.redis_connection import connect
    from illocute_stream.settings import Settings

    settings = Settings.read(redis=redis, namespace=namespace, model=model, allow_lossy_redis=True)
    found = TopicModel.of_model(settings.model)
    if "redis" in settings.model_fields_set:
        found = Snapshots(connect(settings), settings.namespace, found).latest().topics
    if not as_json:
        print(f"Version {found.version}\n id  share  words")
    for topic, share in sorted(enumerate(found.shares()), key=lambda pair: -pair[1]):
        top = found.top_words(topic, words)
        row = {"id": topic, "share": round(share, 4), "words": top, "version": found.version}
        print(json.dumps(row) if as_json else f"{topic:3} {share:6.1%}  {printable(' '.join(top))}")
