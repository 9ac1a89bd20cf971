import json

from illocute.events import Rejected
from illocute_stream.sources.options import ReadOptions
from illocute_stream.sources.reading import read_batches


def read(*paths, **options):
    """Messages and rejections, in order."""
    batches = read_batches(paths, ReadOptions(**options))
    return [one if isinstance(one, Rejected) else one.message for batch in batches for one in batch]


def save(path, content):
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def said(messages):
    return [(message.speaker, message.text) for message in messages]
