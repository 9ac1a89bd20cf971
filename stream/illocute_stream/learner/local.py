"""Online LDA inside the embedded server."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from illocute.events import Event
from illocute.topics.lda import TopicModel
from illocute.topics.learning import TopicLearner

log = logging.getLogger(__name__)


class LocalLearner:
    """Learns on a thread of its own, so that no message waits for an update."""

    def __init__(self, topics: TopicModel, seconds: float, adopt: Callable[[TopicModel], None]) -> None:
        self._learner, self._adopt = TopicLearner(topics, update_seconds=seconds), adopt
        self._thread = ThreadPoolExecutor(1, "topics")

    def offer(self, events: Sequence[Event]) -> None:
        """Also call it now and then with nothing, so that an update can fall due."""
        self._thread.submit(self._learn, events)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _learn(self, events: Sequence[Event]) -> None:
        try:
            self._learner.observe(events)
            if self._learner.is_due:
                self._adopt(self._learner.update())
        except Exception as error:  # an executor would swallow it
            log.error("The topics could not be updated: %s", type(error).__name__)
