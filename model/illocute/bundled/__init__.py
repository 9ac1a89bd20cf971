"""The weights that come with the package."""

from pathlib import Path

CHAT = Path(__file__).parent / "chat"
INTENTS = Path(__file__).parent / "intents"
