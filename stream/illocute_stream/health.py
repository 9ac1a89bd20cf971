"""Whether the worker is getting anywhere, and what it does when it is not."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from illocute_stream.errors import UnavailableError

log = logging.getLogger(__name__)
Result = TypeVar("Result")

_FIRST_WAIT, _LONGEST_WAIT = 0.05, 2.0


class Health:
    """Progress is finishing a batch, or finding that there is nothing to do."""

    def __init__(self, patience_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._patience, self._clock = patience_seconds, clock
        self._progressed_at: float = clock()
        self._started = False
        self._away: set[str] = set()
        self.stopping = threading.Event()

    def progressed(self) -> None:
        self._progressed_at, self._started = self._clock(), True

    @property
    def stalled_seconds(self) -> float:
        return self._clock() - self._progressed_at

    @property
    def is_hopeless(self) -> bool:
        return self.stalled_seconds > self._patience

    def trouble(self) -> str | None:
        """Why the health check fails, if it does."""
        if away := sorted(self._away):
            return f"waiting for {' and '.join(away)}"
        if not self._started:
            return "starting"
        if self.stalled_seconds > self._patience / 4:
            return f"no progress for {self.stalled_seconds:.0f} s"
        return None

    def lost(self, server: str, cause: object) -> None:
        if server not in self._away:
            self._away.add(server)
            log.warning("%s is away, so input is paused while retrying (%s)", server, cause)

    def found(self, server: str) -> None:
        if server in self._away:
            self._away.discard(server)
            log.info("%s is back", server)

    def persist(self, server: str, attempt: Callable[[], Result]) -> Result:
        """Retry with back-off while `attempt` raises `UnavailableError`, until the worker gives up or is stopped."""
        wait = _FIRST_WAIT
        while True:
            try:
                result = attempt()
            except UnavailableError as error:
                self.lost(server, error)
                if self.stopping.wait(wait) or self.is_hopeless:
                    raise
                wait = min(2 * wait, _LONGEST_WAIT)
            else:
                self.found(server)
                return result
