"""The corpus in its several forms, and the queries. Each is made once and kept."""

import gzip
import json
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
LONG_WORD = re.compile(r"[A-Za-z]{8,}")

Passages = list[tuple[str, str]]


def passages(tsv: Path) -> Passages:
    with tsv.open(encoding="utf-8", newline="\n") as lines:
        return [(docno, text[:-1]) for docno, _, text in (line.partition("\t") for line in lines)]


def trec(docs: Passages) -> bytes:
    return "".join(f"<DOC>\n<DOCNO>{docno}</DOCNO>\n<TEXT>\n{text}\n</TEXT>\n</DOC>\n" for docno, text in docs).encode()


def shifted(table: dict[int, int], word: re.Match[str]) -> str:
    return word[0].translate(table)


def write_copies(out: Path, tsv: Path) -> None:
    """Each copy has new docnos, and new words. Most stop words are short, so the tokens stay as many."""
    docs, letters = passages(tsv), string.ascii_lowercase
    for copy in range(COPIES):
        shift = partial(shifted, str.maketrans(letters, letters[copy:] + letters[:copy]))
        changed = [
            (f"{letters[-1 - copy]}{docno}", LONG_WORD.sub(shift, text) if (number + copy) % 5 == 0 else text)
            for number, (docno, text) in enumerate(docs)
        ]
        (out / f"{copy}-{tsv.stem}.gz").write_bytes(gzip.compress(trec(changed), 6, mtime=0))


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
    stopwords: Path
    queries: dict[str, Path]
    passes: int

    def files(self, form: str) -> list[Path]:
        """The corpus as `trec` (gzip) or `tsv`, read once so that it is in the page cache."""
        files = sorted((self.cache / "corpus" / form).iterdir())
        for path in files:
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass
        return files

    def derived(self, form: str, fill: Callable[[Path], object]) -> list[Path]:
        folder = self.cache / "corpus" / form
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
        folder = self.cache / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def run_file(self, name: str) -> Path:
        path = self.cache / f"{name}.run"
        path.unlink(missing_ok=True)
        return path

    def milliseconds(self, seconds: list[float], queries: str) -> float:
        """The mean time of a query in the best of some passes."""
        return 1000 * min(seconds) / len(self.queries[queries].read_text().splitlines())


def prepare(cache: Path, stopwords: Path, short: Path | None, seed: int, passes: int) -> Workload:
    if not (cache / "corpus/MANIFEST").exists():
        run(sys.executable, HERE / "make_corpus.py", cache / "corpus")

    def make(name: str, *options: object) -> Path:
        made = run(sys.executable, HERE / "make_queries.py", cache / "corpus", "--seed", seed, *options)
        (cache / name).write_text(made.output)
        return cache / name

    queries = {"short": short or make("short.tsv", "--count", 2000, "--words", 3, 8), "long": make("long.tsv")}
    return Workload(cache, stopwords, queries, passes)
