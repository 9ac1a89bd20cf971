"""Print a file's lines at the pace of a chat, to pipe into `illocute tag -` or `illocute send -`."""

import sys
import time
from pathlib import Path

for line in Path(sys.argv[1]).read_bytes().splitlines(keepends=True):
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
    time.sleep(0.6)
