"""The dashboards' own queries, on a real Prometheus that scrapes a real worker and gateway."""

import json
import math
import re
import sys
from collections import Counter
from string import Template
from urllib.request import Request

import pytest
from deploy.dashboards import FOLDER, render
from deploy.stack import HOST

from tests.monitoring.prometheus import Prometheus
from tests.monitoring.traffic import eventful_traffic
from tests.support.deployment import Deployment, fetch
from tests.support.servers import Noida, Server, broker_or
from tests.support.waiting import wait_for

TOKEN = "a-token-for-the-tests-alone"
VARIABLES = {"job": "illocute", "__rate_interval": "5m", "__interval": "5m", "__range": "1h"}
YESTERDAY = {"a": 100, "b": 200, "c": 300, "retired": 400}  # utterances by act
PANELS = {
    f"{path.stem}: {panel['title']}": panel
    for path in sorted(FOLDER.glob("*.json"))
    for panel in json.loads(path.read_text())["panels"]
    if panel["type"] != "row"
}


class Gateway(Server):
    def __init__(self, folder, settings):
        super().__init__(folder)
        self.settings = settings | {"port": self.port, "token": TOKEN}

    def command(self):
        variables = (f"ILLOCUTE_{name.upper()}={value}" for name, value in self.settings.items())
        return ["env", *variables, sys.executable, "-m", "illocute_stream", "serve"]

    def post(self, message):
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        return fetch(Request(f"http://{HOST}:{self.port}/v1/messages", json.dumps(message).encode(), headers))[0]


def test_the_committed_dashboards_are_current():
    assert {path: path.read_text() for path in FOLDER.iterdir()} == render(), "run `make dashboards`"


@pytest.fixture(scope="module")
def watched(tmp_path_factory, redis_server, model):
    """Prometheus and the deployment, once the one has seen all that the other published."""
    folder = tmp_path_factory.mktemp("monitoring")
    model.save(folder / "model", "")
    (folder / "policy.toml").write_text('intents.secret_disclosure.severity = "high"')
    settings = {"model": folder / "model", "policy": folder / "policy.toml", "split": False}
    with (
        broker_or(Noida(folder / "broker")) as broker,
        Deployment(broker, redis_server.url, folder, **settings) as deployment,
    ):
        worker = deployment.start_worker()
        gateway = Gateway(folder / "gateway", deployment.settings)
        prometheus = Prometheus(
            folder / "prometheus", {"illocute": worker.port, "illocute-gateway": gateway.port}, TOKEN
        )
        # Drift needs a past.
        past = {f'job_act:illocute_utterances:increase1h{{job="illocute",act="{a}"}}': n for a, n in YESTERDAY.items()}
        past['job:illocute_utterances:increase1h{job="illocute"}'] = sum(YESTERDAY.values())
        prometheus.backfill(past, seconds_ago=24 * 3600)
        with prometheus, gateway:
            worker.wait_until_healthy()
            wait_for(lambda: prometheus.query("illocute_utterances_total == 0"), "a scrape before any traffic")
            messages = eventful_traffic()
            records = [*messages, b"{", messages[0]]
            deployment.produce(records[:-1])
            assert gateway.post(records[-1]) == 202
            for kind, count in {"tag": len(messages), "revision": 1, "alert": 1, "rejected": 1}.items():
                deployment.wait_for(kind, count)
            wait_for(lambda: prometheus.query(f"illocute_batch_messages_sum == {len(records)}"), "the last scrape")
            yield prometheus, deployment


@pytest.mark.parametrize("name", PANELS)
def test_a_panel_has_data_and_the_labels_that_it_shows(watched, name):
    prometheus, _ = watched
    for target in PANELS[name]["targets"]:
        query, span = Template(target["expr"]).substitute(VARIABLES), 60 if target["range"] else None
        # Rules are evaluated a moment after the scrape.
        found = wait_for(lambda: prometheus.query(query, span), query, seconds=20)  # noqa: B023
        for labels, values in found:
            assert all(map(math.isfinite, values)), query
            assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) <= labels.keys(), query


def test_act_counts_equal_the_tags_published(watched):
    prometheus, deployment = watched
    published = Counter(tag["act"] for tag in deployment.of_type("tag"))
    assert len(published) > 1
    assert prometheus.by("act", "illocute_utterances_total > 0") == published
    # None came before the first scrape of its series, where `increase` would miss it.
    assert not prometheus.query("min_over_time(illocute_utterances_total[1h]) > 0")


def test_drift_is_the_distance_of_the_tags_published_from_the_past(watched):
    prometheus, deployment = watched
    today = Counter(tag["act"] for tag in deployment.of_type("tag"))
    gaps = (today[act] / today.total() - YESTERDAY.get(act, 0) / 1000 for act in {*today, *YESTERDAY})
    expected = {"illocute": pytest.approx(sum(map(abs, gaps)) / 2)}
    wait_for(lambda: prometheus.by("job", "job:illocute_utterances:drift") == expected, f"a drift of {expected}", 20)


def test_latency_is_in_seconds_and_covers_every_record(watched):
    prometheus, _ = watched
    assert prometheus.query("0 < illocute_latency_seconds_count == illocute_batch_messages_sum")
    assert prometheus.query("illocute_latency_seconds_sum / illocute_latency_seconds_count > 0.001 < 90")
    assert prometheus.query("max_over_time(illocute_stalled_seconds[1h]) > 0")
