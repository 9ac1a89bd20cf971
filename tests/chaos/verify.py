"""Check a disturbed run's events against an undisturbed run's: `verify.py PUBLISHED REFERENCE`.

Both are JSON Lines. This file imports nothing of Illocute, so it cannot share its mistakes.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

ROUNDING = 2e-3
_EXACT = ("message_id", "speaker", "text", "edited")


def faults(published, reference):
    """Yield what is wrong with the published lines, which may repeat."""
    first = {}
    for line in published:
        if first.setdefault(json.loads(line)["event_id"], line) != line:
            yield f"the repeat of event {json.loads(line)['event_id']} differs"
    found, wanted = _by_conversation(first.values()), _by_conversation(reference)
    if len(rejected := found.pop(None, [])) != len(bad := wanted.pop(None, [])):
        yield f"{len(rejected)} records were rejected, not {len(bad)}"
    for name in sorted(found.keys() | wanted.keys()):
        yield from (f"{name}: {fault}" for fault in _compare(found[name], wanted[name]))


def _by_conversation(lines):
    conversations = defaultdict(list)
    for event in map(json.loads, lines):
        conversations[event["conversation_id"] if "seq" in event else None].append(event)
    for events in conversations.values():
        events.sort(key=lambda event: event.get("seq", 0))
    return conversations


def _compare(events, reference):
    if len({event["epoch"] for event in events}) > 1:
        yield "it has several epochs"
    if [event["seq"] for event in events] != list(range(len(events))):
        yield "a seq is missing or used twice"
    tags, wanted = ([event for event in run if event["type"] == "tag"] for run in (events, reference))
    if [tag["index"] for tag in tags] != [tag["index"] for tag in wanted]:
        yield f"its {len(tags)} tags are not at the indices of the {len(wanted)} wanted"
        return
    yield from (f"tag {tag['index']} differs" for tag, other in zip(tags, wanted, strict=True) if not _same(tag, other))
    if labels_after_revisions(events) != labels_after_revisions(reference):
        yield "its labels after revisions differ"
    if _others(events) != _others(reference):
        yield "its other events differ"


def _same(tag, other):
    acts = tag["marginals"].keys() | other["marginals"].keys()
    return (
        all(tag.get(field) == other.get(field) for field in _EXACT)
        and all(abs(tag["marginals"].get(act, 0) - other["marginals"].get(act, 0)) <= ROUNDING for act in acts)
        and other["marginals"].get(tag["act"], 0) >= other["confidence"] - ROUNDING
    )


def _others(events):
    """Idle re-decodes depend on the clock, so only final revisions are counted."""
    return Counter(
        (event["type"], event.get("intent"), event.get("severity"), event.get("settled"))
        for event in events
        if event["type"] != "tag" and event.get("final", True)
    )


def labels_after_revisions(events):
    """One conversation's labels. A change that does not fit what came before leaves None."""
    labels, settled = {}, 0
    for event in events:
        if event["type"] == "tag":
            labels[event["index"]] = event["act"]
        for change in event.get("changes", ()):
            fits = change["index"] >= settled and labels.get(change["index"]) == change["from"]
            labels[change["index"]] = change["to"] if fits else None
        settled = event.get("settled", settled)
    return list(labels.values())


if __name__ == "__main__":
    published, reference = (Path(path).read_bytes().splitlines() for path in sys.argv[1:])
    found = list(faults(published, reference))
    print(*found[:20], f"{len(found)} faults in {len(published):,} records, {len(set(published)):,} distinct", sep="\n")
    sys.exit(bool(found))
