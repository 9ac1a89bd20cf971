import os
import shutil

import pytest
import torch
from deploy.stack import HOST
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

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


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--disable-quic", f"--host-resolver-rules=MAP rebound.example {HOST}"]
        yield playwright.chromium.launch(executable_path=program, args=options)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
    assert errors == []
