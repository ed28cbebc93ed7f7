"""PISA as a benchmark peer. peers.py describes the commands and what they print.

This calls the C++ extension of the PyPI package directly, so no data frame
library is loaded or timed. Commands that read an index take, first, a variant:
ENCODING:exact|quantized:ALGORITHM.
"""

import importlib.util
import re
import sys
import sysconfig
import time
from pathlib import Path
from typing import Any

import numpy as np

INDEXING_THREADS = 2
BATCH_DOCUMENTS = 100_000
WORD = re.compile(r"[^\W_]+")


def load_extension() -> Any:
    path = next(Path(sysconfig.get_path("platlib")).glob("pyterrier_pisa/_pisathon*.so"))
    spec = importlib.util.spec_from_file_location("_pisathon", path)
    assert spec is not None
    return importlib.util.module_from_spec(spec)


pisa = load_extension()


class Stopper:
    """Splits on non-alphanumerics and drops stopwords, as the other peers' analyzers do."""

    def __init__(self, stopwords: str) -> None:
        self.stopwords = frozenset(Path(stopwords).read_text().split())

    def rows(self, tsv: str) -> list[tuple[str, str]]:
        stopwords = self.stopwords
        with open(tsv, encoding="utf-8") as lines:
            return [
                (key, " ".join([w for w in WORD.findall(text.lower()) if w not in stopwords]))
                for key, text in (line.split("\t", 1) for line in lines)
            ]


def stop(out: str, stopwords: str, *files: str) -> None:
    """The binding cannot drop stopwords while indexing, so it gets text without them."""
    stopper = Stopper(stopwords)
    with open(out, "w", encoding="utf-8") as plain:
        for file in files:
            plain.writelines(f"{docno} {text}\n" for docno, text in stopper.rows(file))


def index(folder: str, plain: str) -> None:
    pisa.index(plain, folder, "porter2", BATCH_DOCUMENTS, INDEXING_THREADS)


def prepare(variant: str, folder: str) -> Any:
    """Open the index, first building its score bounds and compressed lists if missing."""
    encoding, scores, _ = variant.split(":")
    context = pisa.RetrievalContext()
    options = {"quantize": int(scores == "quantized"), "bm25_k1": 1.2, "bm25_b": 0.75}
    pisa.prepare_index(context, folder, encoding, "bm25", "porter2", **options)
    return context


def stats(folder: str) -> None:
    # inv.freqs holds, per term, a 32-bit length and then one 32-bit value per posting.
    values = Path(folder, "inv.freqs").stat().st_size // 4
    print(f"postings\t{values - pisa.num_terms(folder)}")


def retrieve(context: Any, variant: str, queries: list[str], depth: int) -> tuple[Any, ...]:
    """Return wall and CPU seconds, then the query, docno, rank and score columns."""
    kinds = {"qidxs": np.int32, "docnos": object, "ranks": np.int32, "scores": np.float32}
    columns = {f"result_{n}": np.empty(len(queries) * depth, kind) for n, kind in kinds.items()}
    numbered, algorithm = list(enumerate(queries)), variant.split(":")[2]
    wall, cpu = time.perf_counter(), time.thread_time()
    hits = pisa.retrieve(context, algorithm, numbered, k=depth, query_weighted=1, **columns)
    wall, cpu = time.perf_counter() - wall, time.thread_time() - cpu
    return wall, cpu, *(column[:hits] for column in columns.values())


def time_passes(variant: str, folder: str, stopwords: str, queries: str, depth: str, passes: str) -> None:
    context = prepare(variant, folder)
    texts = [text for _, text in Stopper(stopwords).rows(queries)]
    for _ in range(int(passes)):
        # Small groups keep the result strings in memory that Python already holds.
        groups = (texts[start : start + 10] for start in range(0, len(texts), 10))
        times = [retrieve(context, variant, group, int(depth))[:2] for group in groups]
        print("pass", *map(sum, zip(*times, strict=True)), sep="\t")


def batch(variant: str, folder: str, stopwords: str, queries: str, depth: str, run: str) -> None:
    context = prepare(variant, folder)
    with open(run, "w", encoding="utf-8") as out:
        for qid, text in Stopper(stopwords).rows(queries):
            *_, docnos, ranks, scores = retrieve(context, variant, [text], int(depth))
            hits = zip(docnos.tolist(), ranks.tolist(), scores.tolist(), strict=True)
            out.write("".join([f"{qid} Q0 {d} {r} {s:.5f} pisa\n" for d, r, s in hits]))


COMMANDS: dict[str, Any] = {
    "stop": stop,
    "index": index,
    "prepare": prepare,
    "stats": stats,
    "time": time_passes,
    "batch": batch,
}

if __name__ == "__main__":
    COMMANDS[sys.argv[1]](*sys.argv[2:])
