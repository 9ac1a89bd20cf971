"""A worker that joins its group and then never fetches."""

import asyncio

from illocute_stream.worker.transport import BatchConsumer
from tests.support.mock_quirks import main_on_mock

if __name__ == "__main__":
    BatchConsumer._drain_messages = lambda *_: asyncio.Event().wait()
    main_on_mock()
