"""The worker's two pages: `/healthz` and `/metrics`."""

import logging
import threading
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler

from illocute_stream.errors import UsageError
from illocute_stream.health import Health
from illocute_stream.metrics import Metrics
from illocute_stream.settings import Settings

# Unless told otherwise a worker takes the first that is free, so that more on one host need no configuration.
DEFAULT_PORTS = [*range(9464, 9480), 0]

log = logging.getLogger(__name__)


def serve_monitoring(settings: Settings, health: Health, metrics: Metrics) -> None:
    class Handler(MetricsHandler):
        registry = metrics.registry
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802
            if self.path != "/healthz":
                return super().do_GET()
            trouble = health.trouble()
            self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if trouble else HTTPStatus.OK)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(f"{trouble or 'ok'}\n".encode())
            return None

    for port in DEFAULT_PORTS if settings.metrics_port is None else [settings.metrics_port]:
        try:
            server = ThreadingHTTPServer((settings.metrics_host, port), Handler)
        except OSError as error:
            failure = f"cannot listen on {settings.metrics_host}:{port}: {error.strerror}"
        else:
            threading.Thread(target=server.serve_forever, name="monitoring", daemon=True).start()
            log.info("Health and metrics are at http://%s:%d", settings.metrics_host, server.server_port)
            return
    raise UsageError(failure)
