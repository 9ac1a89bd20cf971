"""Several raters' labels for the same items, and how far they agree in each dimension and dialogue."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from illocute.errors import DataError
from illocute.evaluation.kappa import Agreement, agreement
from illocute.records.fields import CONVERSATION_NAMES, LABEL_NAMES, Fields
from illocute.records.files import Layout, Spellings, fault_at, read_records, spelled

_FIELDS = Fields(
    "label",
    item="item item_id utterance_id message_id sentence_id unit id",
    rater="rater rater_id annotator annotator_id coder judge labeller labeler",
    label=LABEL_NAMES,
    dialog=f"dialog dialogue {CONVERSATION_NAMES}",
    dimension="dimension",
)

# By dimension, dialogue, item and rater. Without its column, the dimension or dialogue is "".
Ratings = dict[str, dict[str, dict[str, dict[str, str]]]]


class Dimension(NamedTuple):
    name: str
    overall: Agreement | None  # with PE pooled over all dialogues
    dialogs: dict[str, Agreement]  # each with its own PE
    left_out: int  # items with fewer than two labels


def read_ratings(path: Path, layout: Layout | None = None) -> Ratings:
    """Read rows of `item`, `rater` and `label`. A row with an empty label is no rating.

    Raises:
        DataError: with the place and the cause.
    """
    ratings: Ratings = defaultdict(lambda: defaultdict(lambda: defaultdict(dict)))
    spellings: dict[str, Spellings] = defaultdict(lambda: Spellings(path))
    for line, record in read_records(path, _FIELDS, ("item", "rater", "label"), layout or Layout()):
        cells = {name: spelled(value) for name, value in record.items()}
        if empty := next((name for name, cell in cells.items() if not cell and name != "label"), None):
            raise fault_at(path, line, f"`{empty}` is empty: fill it in on every row")
        dimension = cells.get("dimension", "")
        labels = ratings[dimension][cells.get("dialog", "")][cells["item"]]
        if label := cells["label"]:
            spellings[dimension].check(label, line)
            if labels.setdefault(cells["rater"], label) != label:
                advice = "keep one, or tell them apart with a `dimension` or `dialog` column"
                raise fault_at(path, line, f"this rater has already given this item another label: {advice}")
    return ratings


def compare(ratings: Ratings) -> list[Dimension]:
    """Raises `DataError` if there is nothing to compare."""
    dimensions = list(_dimensions(ratings))
    if not any(dimension.overall for dimension in dimensions):
        raise DataError("no item has labels from two raters")
    return dimensions


def _dimensions(ratings: Ratings) -> Iterator[Dimension]:
    for name, dialogs in ratings.items():
        labels = {dialog: [list(given.values()) for given in items.values()] for dialog, items in dialogs.items()}
        pooled = [item for items in labels.values() for item in items]
        each = {dialog: result for dialog, items in labels.items() if dialog and (result := agreement(items))}
        yield Dimension(name, agreement(pooled), each, sum(len(item) < 2 for item in pooled))
