"""The sentence-level splits of MultiDoGO, which hold only the customer's turns."""

from illocute.corpora.rows import SplitRows, row, split_named
from illocute.corpora.source import Source, reading

# Every other intent belongs to one business, and they all become one act.
_GENERAL = {"closinggreeting", "confirmation", "contentonly", "openinggreeting", "outofdomain", "rejection", "thankyou"}


def read(source: Source) -> SplitRows:
    # The turn-level files beside them have the same names.
    files = source.find("splits_annotated_at_sentence_level/*/*.tsv")
    for file in sorted(files, key=lambda file: file.path.parts[-2:]):
        domain = file.path.parent.name
        with reading(file.path):
            split = split_named(file.path.stem)
            records = [record for record in file.table("\t") if record["utterance"].strip() and record["intent"]]
            for record in sorted(records, key=_place):
                intents = record["intent"].split("<div>")
                act = intents[0] if intents[0] in _GENERAL else "task_request"
                name, text = f"{domain}-{record['conversationId']}", " ".join(record["utterance"].split())
                yield split, row(name, "customer", text, act, topic=domain, intents=intents)


def _place(record: dict[str, str]) -> tuple[str, float, float]:
    return record["conversationId"], float(record["turnNumber"]), float(record["sentenceNumber"])
