"""Start from the bundled model or from scratch, with 20 labelled conversations: `python -m paper.few_shot [SPLIT]`."""

import random
import sys
from statistics import mean

from illocute.training.corpus import read_conversations, write_conversations
from paper.runs import BUILD, corpus_file, hits_of, trained

CONVERSATIONS, SAMPLES = 20, (1, 2, 3)


def main(split: str = "test") -> None:
    for corpus in ("dailydialog", "swda"):
        conversations = read_conversations(corpus_file(corpus, "train"))
        for start in ("bundled", "scratch"):
            scores = []
            for seed in SAMPLES:
                sample = BUILD / f"{corpus}-20-{seed}.jsonl"
                write_conversations(sample, random.Random(seed).sample(conversations, CONVERSATIONS))
                recipe = {"train": [{"path": sample}], "start": start, "seed": seed}
                scores.append(hits_of(trained(f"{sample.stem}-{start}", recipe), corpus, split).live.share)
            print(f"{corpus}, {start}: {mean(scores):.1%} ({', '.join(f'{one:.1%}' for one in scores)})", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
