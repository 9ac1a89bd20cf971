"""The 300 annotated dialogues of Persuasion for Good."""

from illocute.corpora.rows import SplitRows, row, stable_hash
from illocute.corpora.source import Source, reading
from illocute.errors import MissingExtraError

_ROLES = {"0": ("persuader", "er_label_1"), "1": ("persuadee", "ee_label_1")}


def read(source: Source) -> SplitRows:
    try:
        from openpyxl import load_workbook
    except ImportError as error:
        raise MissingExtraError("Reading a spreadsheet", "corpora") from error

    file = source.one("300_dialog.xlsx")
    with reading(file.path):
        header, *lines = load_workbook(file.zipped(), read_only=True).worksheets[0].values
        for line in lines:
            record = {str(key): str(cell).strip() for key, cell in zip(header, line, strict=False) if cell is not None}
            speaker, column = _ROLES[record["B4"]]
            # The corpus has no split of its own.
            bucket = stable_hash(record["B2"]) % 100
            split = "test" if bucket < 20 else "validation" if bucket < 30 else "train"
            yield split, row(record["B2"], speaker, record["Unit"], record[column])
