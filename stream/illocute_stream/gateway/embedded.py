"""The backend that needs no servers: a `Tagger` on a thread of its own."""

import asyncio
import itertools
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from illocute.engine.inputs import Arrival
from illocute.events import Event, Place
from illocute.messages import Message
from illocute.tagger import Tagger
from illocute.topics.lda import TopicModel
from illocute_stream.gateway.backend import About, TopicWords
from illocute_stream.gateway.batching import Batcher
from illocute_stream.gateway.feed import Feed
from illocute_stream.learner.local import LocalLearner
from illocute_stream.metrics import Metrics

SWEEP_SECONDS = 0.25

Result = TypeVar("Result")


class EmbeddedBackend:
    def __init__(self, tagger: Tagger, feed: Feed, learn_seconds: float) -> None:
        self._tagger, self._feed, self._metrics = tagger, feed, Metrics()
        self._metrics.describe(tagger.model)
        self.registry = self._metrics.registry
        # One thread, so that events are published in the order in which they were made.
        self._thread = ThreadPoolExecutor(1, "engine")
        self._batcher = Batcher(self._step, self._metrics.count_batch)
        self._run, self._offsets = secrets.token_hex(8), itertools.count()
        self._learner = LocalLearner(tagger.model.topics, learn_seconds, self._adopt)
        self._stopping = asyncio.Event()

    async def start(self) -> None:
        # The first step loads the detector, which no request should have to wait for.
        await self._off_loop(lambda: Tagger(self._tagger.model).tag("Ready?"))
        self._sweeper = asyncio.create_task(self._sweep())

    async def submit(self, messages: Sequence[Message]) -> list[Event]:
        return list(itertools.chain(*await self._batcher.submit(messages)))

    async def stop(self) -> None:
        self._stopping.set()
        await self._batcher.close()
        await self._sweeper
        self._publish(await self._off_loop(self._tagger.end))
        self._thread.shutdown()
        self._learner.close()

    def trouble(self) -> str | None:
        return "the engine has stopped" if self._sweeper.done() else None

    def about(self) -> About:
        model = self._tagger.model
        return About("embedded", model.id, TopicWords.of(model.topics))

    async def _step(self, messages: list[Message]) -> list[list[Event]]:
        arrivals = [Arrival(message, Place(offset=next(self._offsets), run=self._run)) for message in messages]
        with self._metrics.stage("step"):
            applied = await self._off_loop(lambda: self._tagger.apply_each(arrivals))
        self._metrics.count_oddities(applied.oddities)
        self._publish(applied.all_events)
        return applied.events

    async def _sweep(self) -> None:
        while not self._stopping.is_set():
            self._publish(await self._off_loop(self._tagger.idle))
            await asyncio.sleep(SWEEP_SECONDS)

    def _off_loop(self, work: Callable[[], Result]) -> asyncio.Future[Result]:
        return asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _publish(self, events: Sequence[Event]) -> None:
        self._metrics.count_events(events)
        self._feed.publish(events)
        self._learner.offer(events)

    def _adopt(self, topics: TopicModel) -> None:
        model = replace(self._tagger.model, topics=topics)
        self._metrics.describe(model)
        self._tagger.model = model
