"""A real Prometheus with the deployment's configuration and rules, but local targets and a faster clock."""

import json
import subprocess
import time
from urllib.parse import urlencode

import yaml
from deploy.stack import HOST, ROOT

from tests.support.deployment import fetch
from tests.support.servers import Server

CONFIG = ROOT / "deploy/prometheus/prometheus.yml"


class Prometheus(Server):
    def __init__(self, folder, worker_port, gateway_port, token):
        super().__init__(folder)
        config = yaml.safe_load(CONFIG.read_text())
        config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
        config["rule_files"] = [str(CONFIG.parent / pattern) for pattern in config["rule_files"]]
        workers, gateway = config["scrape_configs"]
        del workers["dns_sd_configs"]
        workers["static_configs"] = [{"targets": [f"{HOST}:{worker_port}"]}]
        gateway["static_configs"] = [{"targets": [f"{HOST}:{gateway_port}"]}]
        gateway["authorization"] = {"credentials": token}
        folder.mkdir()
        (folder / "config.yml").write_text(yaml.safe_dump(config))

    def command(self):
        return [
            "prometheus",
            f"--config.file={self.folder / 'config.yml'}",
            f"--storage.tsdb.path={self.folder / 'data'}",
            f"--web.listen-address={HOST}:{self.port}",
        ]

    def backfill(self, values, seconds_ago):
        """Give series a past. Call this before starting."""
        lines = [f"{series} {value} {time.time() - seconds_ago:.0f}\n" for series, value in values.items()]
        (self.folder / "past").write_text("".join(lines) + "# EOF\n")
        command = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "past", "data"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def query(self, expression, over_seconds=None):
        """Each series' labels and values: the present one, or one a second over the recent past."""
        now, path, parameters = time.time(), "query", {"query": expression}
        if over_seconds:
            path, parameters = "query_range", parameters | {"start": now - over_seconds, "end": now, "step": 1}
        status, body = fetch(f"http://{HOST}:{self.port}/api/v1/{path}?{urlencode(parameters)}")
        if status in (0, 503):  # still starting
            return []
        assert status == 200, f"{expression}: {body}"
        return [
            (found["metric"], [float(value) for _, value in found.get("values") or [found["value"]]])
            for found in json.loads(body)["data"]["result"]
        ]

    def by(self, label, expression):
        return {labels[label]: value for labels, [value] in self.query(expression)}
