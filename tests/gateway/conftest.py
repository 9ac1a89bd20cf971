from contextlib import ExitStack

import pytest

from tests.gateway.servers import ThreadServer


@pytest.fixture
def serve(model):
    with ExitStack() as stack:
        yield lambda model=model, **settings: stack.enter_context(ThreadServer(model, **settings))


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture(scope="module")
def shared_server(model):
    """For tests that leave nothing behind."""
    with ThreadServer(model) as server:
        yield server
