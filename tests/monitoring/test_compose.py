"""What can be known of the Compose file without Docker. `make check-compose` has Compose itself read it."""

import os
import re
import stat
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from deploy.make_secrets import NAMES, add_secrets
from deploy.stack import ROOT
from typer.main import get_command

from illocute_stream.cli import app
from illocute_stream.gateway.access import check_exposure
from illocute_stream.settings import Settings

DEPLOY = ROOT / "deploy"
TEXT, DOCKERFILE = (DEPLOY / "compose.yaml").read_text(), (DEPLOY / "Dockerfile").read_text()
SERVICES = yaml.safe_load(TEXT)["services"]
OURS = [name for name, service in SERVICES.items() if "build" in service]


def read_secrets(path):
    return dict(line.split("=") for line in path.read_text().splitlines())


@pytest.fixture
def settings_of(monkeypatch):
    """The settings that a service's process would read, with every secret made and every default taken."""

    def read(name):
        variables = dict(re.findall(r"(ILLOCUTE_\w+)=(\S+)", DOCKERFILE))
        for variable, value in SERVICES[name]["environment"].items():
            variables[variable] = re.sub(
                r"\$\{\w+:(?:-(.*)|\?.*)}", lambda m: "0" * 64 if m[1] is None else m[1], value
            )
        assert {variable.removeprefix("ILLOCUTE_").lower() for variable in variables} <= Settings.model_fields.keys()
        monkeypatch.setattr(os, "environ", variables)
        return Settings.read()

    return read


@pytest.mark.parametrize("name", OURS)
def test_a_service_has_a_real_command_and_valid_settings(settings_of, name):
    assert SERVICES[name]["command"][0] in get_command(app).commands
    settings = settings_of(name)
    check_exposure(settings)
    assert settings.redis_password
    assert f"INTERNAL://{settings.kafka}" in SERVICES["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]


def test_scrapes_and_health_checks_go_where_the_services_listen(settings_of):
    worker, gateway = settings_of("worker"), settings_of("gateway")
    assert (worker.metrics_host, gateway.host) == ("0.0.0.0", "0.0.0.0")
    workers, gateways = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    assert (workers["job_name"], gateways["job_name"]) == ("illocute", "illocute-gateway")
    [lookup] = workers["dns_sd_configs"]
    assert (lookup["names"], lookup["port"]) == (["worker"], worker.metrics_port)
    assert gateways["static_configs"] == [{"targets": [f"gateway:{gateway.port}"]}]
    assert [Path(gateways["authorization"]["credentials_file"]).name] == SERVICES["prometheus"]["secrets"]
    for name, port in {"worker": worker.metrics_port, "gateway": gateway.port}.items():
        assert f":{port}/" in SERVICES[name]["healthcheck"]["test"][-1]


def test_grafana_is_given_the_dashboards_and_prometheus():
    mounts = dict(volume.split(":")[1::-1] for volume in SERVICES["grafana"]["volumes"])
    provisioning = DEPLOY / mounts["/etc/grafana/provisioning"]
    [provider] = yaml.safe_load((provisioning / "dashboards/illocute.yml").read_text())["providers"]
    [source] = yaml.safe_load((provisioning / "datasources/prometheus.yml").read_text())["datasources"]
    assert (DEPLOY / mounts[provider["options"]["path"]] / "conversations.json").is_file()
    assert urlsplit(source["url"]).hostname in SERVICES


def test_ports_are_on_loopback_and_images_are_pinned():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}
    images = [service["image"] for service in SERVICES.values() if "image" in service]
    images += re.findall(r"^FROM (?!base\b)(\S+)", DOCKERFILE, re.MULTILINE)
    assert [image for image in images if not re.search(r":v?\d+\.\d+\.\d+", image)] == []


def test_every_secret_is_generated_and_none_has_a_default():
    assert set(re.findall(r"\$\{(\w+):\?", TEXT)) == set(NAMES)
    assert not set(re.findall(r"\$\{(\w+):-", TEXT)) & set(NAMES)


def test_secrets_are_private_distinct_and_never_replaced(tmp_path):
    path = tmp_path / ".env"
    path.write_text("WORKERS=4\nREDIS_PASSWORD=mine")
    add_secrets(path)
    first = read_secrets(path)
    add_secrets(path)
    assert read_secrets(path) == first
    assert (first["WORKERS"], first["REDIS_PASSWORD"], len(set(first.values()))) == ("4", "mine", len(NAMES) + 1)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_the_image_is_built_from_files_that_exist_and_reach_the_builder():
    copied = {
        name for line in re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.MULTILINE) for name in line.split()
    }
    assert copied == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert all((ROOT / name).exists() for name in copied)
