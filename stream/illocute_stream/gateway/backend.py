"""What the HTTP side needs of whatever is behind it."""

from collections.abc import Sequence
from typing import Protocol, Self

from msgspec import Struct
from prometheus_client import CollectorRegistry

from illocute.events import Event
from illocute.messages import Message
from illocute.topics.lda import TopicModel


class TopicWords(Struct):
    version: int
    words: list[list[str]]  # by topic id, the likeliest first

    @classmethod
    def of(cls, topics: TopicModel) -> Self:
        return cls(topics.version, [topics.top_words(topic) for topic in range(len(topics))])


class About(Struct):
    backend: str
    model: str | None = None
    topics: TopicWords | None = None


class Backend(Protocol):
    """Takes messages, and publishes every event that it learns of to a `Feed`."""

    registry: CollectorRegistry  # of its metrics, to which the HTTP side adds its own

    async def start(self) -> None: ...

    async def submit(self, messages: Sequence[Message]) -> list[Event] | None:
        """Return the messages' events or, if they are tagged elsewhere, nothing once they are safely on their way.

        Raises:
            UnavailableError: some may not have been taken.
        """

    async def stop(self) -> None:
        """Refuse new messages, finish those that were taken, and publish what is owed."""

    def trouble(self) -> str | None:
        """Why it is not ready, if it is not."""

    def about(self) -> About: ...
