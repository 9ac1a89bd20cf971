"""The Schema-Guided Dialogue corpus."""

import msgspec

from illocute.corpora.rows import SplitRows, row, split_named
from illocute.corpora.source import File, Source, reading


class _Action(msgspec.Struct):
    act: str


class _Frame(msgspec.Struct):
    service: str
    actions: list[_Action]


class _Turn(msgspec.Struct):
    speaker: str
    utterance: str
    frames: list[_Frame]


class _Dialogue(msgspec.Struct):
    dialogue_id: str
    turns: list[_Turn]


def read(source: Source) -> SplitRows:
    # Parse before sorting, because the files are many times larger than their rows.
    parsed = {file.path.parts[-2:]: list(_rows(file)) for file in source.find("*/dialogues_*.json")}
    for name in sorted(parsed):
        yield from parsed[name]


def _rows(file: File) -> SplitRows:
    folder = file.path.parent.name
    with reading(file.path):
        split = split_named(folder)
        for dialogue in msgspec.json.decode(file.data, type=list[_Dialogue]):
            for turn in dialogue.turns:
                acts = list(dict.fromkeys(action.act.lower() for frame in turn.frames for action in frame.actions))
                if acts and turn.utterance.strip():
                    topic = turn.frames[0].service.partition("_")[0].lower()
                    # Each split numbers its dialogues from the start.
                    name = f"{folder}-{dialogue.dialogue_id}"
                    yield split, row(name, turn.speaker.lower(), turn.utterance, acts[0], acts=acts, topic=topic)
