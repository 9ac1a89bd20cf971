"""Grafana's dashboards as code. `make dashboards` writes the JSON that Grafana reads."""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from .conversations import conversations
from .operations import operations
from .security import security

FOLDER = Path(__file__).resolve().parent.parent / "grafana/dashboards"


def render() -> dict[Path, str]:
    return {
        FOLDER / f"{build.__name__}.json": json.dumps(build(), cls=JSONEncoder, indent=1, sort_keys=True) + "\n"
        for build in (conversations, security, operations)
    }
