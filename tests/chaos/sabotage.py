"""A worker that commits a batch before it has handled it, to show that the verifier notices."""

from illocute_stream.worker.transport import BatchConsumer
from tests.support.mock_quirks import main_on_mock


async def deliver_after_committing(self, fetched):
    await self._commit({partition: records[-1].offset + 1 for partition, records in fetched.items()})
    await self.handle([record for records in fetched.values() for record in records])


if __name__ == "__main__":
    BatchConsumer._deliver = deliver_after_committing
    main_on_mock()
