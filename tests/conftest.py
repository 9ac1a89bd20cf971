import os

import pytest
import torch
from hypothesis import HealthCheck, settings

from illocute.model import Model
from tests.support.models import random_model
from tests.support.servers import RedisCluster, RedisServer

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=HealthCheck)
settings.load_profile("seeded")
torch.set_num_threads(1)
os.environ["TOKENIZERS_PARALLELISM"] = "false"


@pytest.fixture(scope="session")
def model():
    return random_model()


@pytest.fixture(scope="session")
def bundled():
    return Model.load()


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def redis_cluster(tmp_path_factory):
    with RedisCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster
