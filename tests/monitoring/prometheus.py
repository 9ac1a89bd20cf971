"""A real Prometheus, as the local stack runs it but with a faster clock."""

import json
import subprocess
import time
from urllib.parse import urlencode

from deploy.stack import HOST, prometheus_command

from tests.support.deployment import fetch
from tests.support.servers import Server


class Prometheus(Server):
    def __init__(self, folder, jobs, token):
        super().__init__(folder)
        self._command = prometheus_command(self.port, folder, jobs, token, every="500ms")

    def command(self):
        return self._command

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
