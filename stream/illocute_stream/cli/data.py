"""The command that converts public corpora."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from illocute_stream.errors import UsageError

_NAMES = "swda, mrda, dailydialog, ami, persuasion, multidogo, sgd, enron_intent or bc3"


def data(
    corpus: Annotated[str, typer.Argument(help=f"One of {_NAMES}.")],
    source: Annotated[Path, typer.Argument(help="The download: an archive, its unpacked folder, or the one file.")],
    output: Annotated[Path, typer.Option(help="The folder for the splits.")],
    join_continuations: Annotated[
        bool, typer.Option("--join-continuations", help="For swda: join each + row to the utterance that it continues.")
    ] = False,
) -> None:
    """Convert a public dialogue-act corpus to the training format."""
    from illocute.corpora.catalogue import CORPORA, SWDA_JOINED, convert

    if corpus not in CORPORA:
        raise UsageError(f"unknown corpus {corpus!r}: choose {_NAMES}")
    if join_continuations and corpus != "swda":
        raise UsageError("--join-continuations is only for swda")
    chosen = SWDA_JOINED if join_continuations else CORPORA[corpus]
    sizes = convert(chosen, source, output)

    print(f"Wrote to {output}\n{'':19}  conversations  utterances")
    for split, size in sizes.items():
        print(f"{split + '.jsonl.gz':19}  {size.conversations:13,}  {size.utterances:10,}")
    print(f"{chosen.credit}\nLicence: {chosen.licence}.")
    if chosen.non_commercial:
        print("This corpus is for non-commercial use only.")
    for split, complete in chosen.complete.items():
        if not sizes[split].matches(complete):
            utterances = f" and {complete.utterances:,} utterances" if complete.utterances else ""
            expected = f"{complete.conversations:,} conversations{utterances}"
            print(f"Warning: {split} differs from the complete corpus, which has {expected} there.", file=sys.stderr)
