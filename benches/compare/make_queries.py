#!/usr/bin/env python3
"""Print long, on-topic queries (qid<TAB>text): runs of 8 to 24 words from the corpus's passages.

They stand in for description and expanded queries, which touch far more postings than
short questions do.
"""

import argparse
import random
import re
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder written by make_corpus.py")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--words", type=int, nargs=2, default=(8, 24), metavar=("LEAST", "MOST"))
    args = parser.parse_args()
    rng = random.Random(args.seed)
    parts = sorted(args.corpus.glob("tsv/part-*"))
    passages = [line for part in parts for line in rng.sample(part.read_text().splitlines(), args.count)]
    rng.shuffle(passages)
    words = (re.findall(r"\b[a-z]{2,20}\b", line.partition("\t")[2].lower()) for line in passages)
    long_enough = (found for found in words if len(set(found)) >= 24)
    for qid, found in zip(range(1, args.count + 1), long_enough, strict=False):
        length = rng.randint(*args.words)
        start = rng.randint(0, len(found) - length)
        print(qid, " ".join(dict.fromkeys(found[start : start + length])), sep="\t")


if __name__ == "__main__":
    main()
