"""Traffic made from the project's own written conversations."""

import random
from functools import cache

from chat.build import written_conversations


@cache
def sample_rows():
    return [row for rows in written_conversations() for row in rows]


def traffic(messages, conversations, seed=0, ending=True):
    """Interleaved messages with ids. With `ending`, each conversation's last is `final`."""
    chance, rows = random.Random(seed), sample_rows()
    cursors = [chance.randrange(len(rows)) for _ in range(conversations)]
    result, last = [], {}
    for number in range(messages):
        conversation = number if number < conversations else chance.randrange(conversations)
        cursors[conversation] += 1
        row = rows[cursors[conversation] % len(rows)]
        last[conversation] = {
            "conversation_id": f"c{conversation}",
            "id": f"m{number}",
            "speaker": row.speaker,
            "text": row.text,
        }
        result.append(last[conversation])
    for message in last.values() if ending else ():
        message["final"] = True
    return result
