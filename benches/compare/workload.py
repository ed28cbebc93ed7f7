"""The corpus in its several forms, and the queries. Each is made once and kept."""

import gzip
import json
import random
import re
import shutil
import string
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from process import run

HERE = Path(__file__).resolve().parent
COPIES = 10
LARGE_COPIES = 6
CORPORA = {
    "corpus": "the passages in their own order",
    "shuffled": "the same in a random order",
    "large": f"{LARGE_COPIES} copies of them, with some new words in each",
    "long": "runs of consecutive passages, joined",
}
LONG_WORD = re.compile(r"[A-Za-z]{8,}")

Passages = list[tuple[str, str]]


def empty_folder(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def passages(tsv: Path) -> Passages:
    with tsv.open(encoding="utf-8", newline="\n") as lines:
        return [(docno, text[:-1]) for docno, _, text in (line.partition("\t") for line in lines)]


def trec(docs: Passages) -> bytes:
    return "".join(f"<DOC>\n<DOCNO>{docno}</DOCNO>\n<TEXT>\n{text}\n</TEXT>\n</DOC>\n" for docno, text in docs).encode()


def shifted(table: dict[int, int], word: re.Match[str]) -> str:
    return word[0].translate(table)


def copied(docs: Passages, copy: int) -> Passages:
    """Each copy has new docnos, and new words. Most stop words are short, so the tokens stay as many."""
    letters = string.ascii_lowercase
    shift = partial(shifted, str.maketrans(letters, letters[copy:] + letters[:copy]))
    return [
        (f"{letters[copy]}{docno}", LONG_WORD.sub(shift, text) if (number + copy) % 5 == 0 else text)
        for number, (docno, text) in enumerate(docs)
    ]


def write_copies(out: Path, tsv: Path) -> None:
    docs = passages(tsv)
    for copy in range(COPIES):
        (out / f"{copy}-{tsv.stem}.gz").write_bytes(gzip.compress(trec(copied(docs, copy)), 6, mtime=0))


def write_part(out: Path, name: str, docs: Passages) -> None:
    """Write one part of a corpus in both of its forms."""
    (out / f"tsv/{name}.tsv").write_text("".join(f"{docno}\t{text}\n" for docno, text in docs))
    (out / f"trec/{name}.gz").write_bytes(gzip.compress(trec(docs), 6, mtime=0))


def write_large_part(out: Path, copy: int, tsv: Path) -> None:
    write_part(out, f"part-{copy}-{tsv.stem}", copied(passages(tsv), copy))


def write_long_part(out: Path, tsv: Path) -> None:
    docs = passages(tsv)
    draw = random.Random(tsv.stem)
    joined = []
    start = 0
    while start < len(docs):
        end = start + 1 + int(draw.lognormvariate(2.3, 0.9))
        joined.append((docs[start][0], " ".join(text for _, text in docs[start:end])))
        start = end
    write_part(out, tsv.stem, joined)


def rearrange(kind: str, parts: list[Path], out: Path) -> None:
    """Write another corpus that is made of the passages in `parts`."""
    empty_folder(out / "tsv")
    empty_folder(out / "trec")
    with ProcessPoolExecutor() as pool:
        if kind == "shuffled":
            docs = [doc for part in parts for doc in passages(part)]
            random.Random(1).shuffle(docs)
            size = -(-len(docs) // len(parts))
            jobs = [pool.submit(write_part, out, part.stem, docs[n * size :][:size]) for n, part in enumerate(parts)]
        elif kind == "large":
            jobs = [pool.submit(write_large_part, out, copy, part) for copy in range(LARGE_COPIES) for part in parts]
        else:
            jobs = [pool.submit(write_long_part, out, part) for part in parts]
        for job in jobs:
            job.result()
    (out / "MANIFEST").write_text(f"made\t{kind}\n")


def write_jsonl(out: Path, tsv: Path) -> None:
    lines = (json.dumps({"id": docno, "contents": text}) + "\n" for docno, text in passages(tsv))
    (out / f"{tsv.stem}.jsonl").write_text("".join(lines))


def write_plain(out: Path, tsv: Path) -> None:
    (out / f"{tsv.stem}.trec").write_bytes(trec(passages(tsv)))


def write_fields(out: Path, tsv: Path) -> None:
    """The first eight words of each passage become its title."""
    split = ((docno, text.split(" ", 8)) for docno, text in passages(tsv))
    docs = [(docno, f"<TITLE>{' '.join(words[:8])}</TITLE> {' '.join(words[8:])}") for docno, words in split]
    (out / f"{tsv.stem}.trec").write_bytes(trec(docs))


@dataclass(frozen=True)
class Workload:
    """What every engine is given."""

    cache: Path
    corpus: Path
    stopwords: Path
    queries: dict[str, Path]
    passes: int

    def files(self, form: str) -> list[Path]:
        """The corpus as `trec` (gzip) or `tsv`, read once so that it is in the page cache."""
        files = sorted((self.corpus / form).iterdir())
        for path in files:
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass
        return files

    def derived(self, form: str, fill: Callable[[Path], object]) -> list[Path]:
        folder = self.corpus / form
        if not folder.exists():
            fill(self.empty_folder("unfinished"))
            (self.cache / "unfinished").rename(folder)
            run("sync")
        return self.files(form)

    def converted(self, form: str, write: Callable[[Path, Path], None]) -> list[Path]:
        """The corpus with each part converted by `write`."""

        def fill(out: Path) -> None:
            with ProcessPoolExecutor() as pool:
                list(pool.map(partial(write, out), self.files("tsv")))

        return self.derived(form, fill)

    def one_file(self, compressed: bool) -> list[Path]:
        def fill(out: Path) -> None:
            with gzip.open(out / "all", "wb", 6) if compressed else (out / "all").open("wb") as file:
                for part in self.files("trec"):
                    file.write(gzip.decompress(part.read_bytes()))

        return self.derived("one-gzip" if compressed else "one-plain", fill)

    def empty_folder(self, name: str) -> Path:
        return empty_folder(self.cache / name)

    def run_file(self, name: str) -> Path:
        path = self.cache / f"{name}.run"
        path.unlink(missing_ok=True)
        return path

    def milliseconds(self, seconds: list[float], queries: str) -> float:
        """The mean time of a query in the best of some passes."""
        return 1000 * min(seconds) / len(self.queries[queries].read_text().splitlines())


def prepare(cache: Path, kind: str, stopwords: Path, short: Path | None, seed: int, passes: int, most: int) -> Workload:
    if not (cache / "corpus/MANIFEST").exists():
        run(sys.executable, HERE / "make_corpus.py", cache / "corpus")
    if not (cache / kind / "MANIFEST").exists():
        # The programs that this process starts would be charged with the memory that it once had.
        with ProcessPoolExecutor(1) as apart:
            apart.submit(rearrange, kind, sorted((cache / "corpus/tsv").iterdir()), cache / kind).result()

    def make(name: str, *options: object) -> Path:
        made = run(sys.executable, HERE / "make_queries.py", cache / "corpus", "--seed", seed, *options)
        (cache / name).write_text(made.output)
        return cache / name

    queries = {"short": short or make("short.tsv", "--count", 2000, "--words", 3, 8), "long": make("long.tsv")}
    for name, path in queries.items():
        queries[name] = cache / f"{name}-used.tsv"
        queries[name].write_text("".join(path.read_text().splitlines(keepends=True)[:most]))
    return Workload(cache, cache / kind, stopwords, queries, passes)
