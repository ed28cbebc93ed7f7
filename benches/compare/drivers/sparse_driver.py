"""PISA and Block-Max Pruning as peers on vectors of whole weights, which are JSON lines with an `id` and a `vector`.

index FOLDER DOCUMENTS BLOCK_SIZE...
pisa FOLDER QUERIES DEPTH PASSES | bmp FILE QUERIES DEPTH PASSES     (print "pass<TAB>SECONDS" for each)
"""

import importlib
import json
import sys
import time
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pisa_driver import pisa

bmp = importlib.import_module("bmp")

Vector = dict[str, int]


def read(path: str) -> Iterator[tuple[str, Vector]]:
    with open(path) as lines:
        for record in map(json.loads, lines):
            yield record["id"], record["vector"]


def write_sequences(path: Path, sequences: list[Any]) -> None:
    """PISA's binary collection: each sequence has its length before it."""
    with path.open("wb") as file:
        for sequence in sequences:
            array("I", [len(sequence)]).tofile(file)
            file.write(np.asarray(sequence, dtype=np.uint32).tobytes())


def index_pisa(folder: Path, documents: str) -> None:
    # Each list has a document and then its weight, in turn.
    lists: dict[str, array[int]] = defaultdict(lambda: array("I"))
    docnos = []
    lengths = []
    for doc, (docno, vector) in enumerate(read(documents)):
        docnos.append(docno)
        lengths.append(sum(vector.values()))
        for term, weight in vector.items():
            lists[term].extend((doc, weight))
    terms = sorted(lists)
    write_sequences(folder / "inv.docs", [[len(docnos)], *(lists[term][::2] for term in terms)])
    write_sequences(folder / "inv.freqs", [lists[term][1::2] for term in terms])
    write_sequences(folder / "inv.sizes", [lengths])
    for name, lexicon, lines in [("documents", "doclex", docnos), ("terms", "termlex", terms)]:
        (folder / f"fwd.{name}").write_text("".join(f"{line}\n" for line in lines))
        pisa.build_binlex(str(folder / f"fwd.{name}"), str(folder / f"fwd.{lexicon}"))


def index(folder: str, documents: str, *block_sizes: str) -> None:
    index_pisa(Path(folder), documents)
    for size in block_sizes:
        indexer = bmp.Indexer(f"{folder}/bmp-{size}", bsize=int(size), compress_range=False)
        for docno, vector in read(documents):
            indexer.add_document(docno, vector)
        indexer.finish()


def time_passes(search: Callable[[dict[str, float]], object], queries: str, passes: str) -> None:
    vectors = [{term: float(weight) for term, weight in vector.items()} for _, vector in read(queries)]
    for _ in range(int(passes)):
        started = time.perf_counter()
        for vector in vectors:
            search(vector)
        print("pass", time.perf_counter() - started, sep="\t")


def time_pisa(folder: str, queries: str, depth: str, passes: str) -> None:
    context = pisa.RetrievalContext()
    pisa.prepare_index(context, folder, "block_simdbp", "quantized", "", quantize=0)
    kinds = {"qidxs": np.int32, "docnos": object, "ranks": np.int32, "scores": np.float32}
    columns = {f"result_{name}": np.empty(int(depth), kind) for name, kind in kinds.items()}
    options = {"k": int(depth), "query_weighted": 1, "pretokenised": True, **columns}
    time_passes(lambda vector: pisa.retrieve(context, "maxscore", [(0, vector)], **options), queries, passes)


def time_bmp(file: str, queries: str, depth: str, passes: str) -> None:
    searcher = bmp.Searcher(file)
    # With both at 1, it prunes safely.
    time_passes(lambda vector: searcher.search(vector, k=int(depth), alpha=1.0, beta=1.0), queries, passes)


COMMANDS: dict[str, Any] = {"index": index, "pisa": time_pisa, "bmp": time_bmp}

if __name__ == "__main__":
    COMMANDS[sys.argv[1]](*sys.argv[2:])
