"""Write the secrets that Compose reads. Those that exist are kept, since stored state depends on them."""

import secrets
import sys
from pathlib import Path

NAMES = ("ILLOCUTE_HASH_KEY", "ILLOCUTE_TOKEN", "REDIS_PASSWORD", "GRAFANA_PASSWORD")


def add_secrets(path: Path) -> None:
    path.touch()
    path.chmod(0o600)
    lines = path.read_text().splitlines()
    present = {line.partition("=")[0].strip() for line in lines}
    lines += (f"{name}={secrets.token_hex(32)}" for name in NAMES if name not in present)
    path.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    target = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name(".env")
    add_secrets(target)
    print(f"The secrets are in {target}")
