"""Parquet as Arrow writes it, and public collections as they are distributed."""

import gzip
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

PUBLISHED = Path(os.environ["REFERENCE"]).resolve().parent / "published"
RECORDS = [
    {
        "_id": 2**60 + n,
        "title": None if n % 3 else f'Café "{n}"\n',
        "sections": [{"text": f"red fish w{n % 7}", "level": 1.5}] * (n % 3),
        "tags": ["boat", "hill"][: n % 3],
    }
    for n in range(3000)
]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd", "lz4"])
def test_parquet_gives_the_documents_of_the_same_json(home, codec, version):
    options = {"compression": codec, "data_page_version": version, "row_group_size": 700, "data_page_size": 999}
    pq.write_table(pa.Table.from_pylist(RECORDS), home.path / "docs", **options)
    lines = home.write("docs.jsonl", "".join(json.dumps(record) + "\n" for record in RECORDS))
    assert home.run("batchindexing", "--dry-run", "docs") == home.run("batchindexing", "--dry-run", lines)


def test_damaged_parquet_is_refused(home):
    pq.write_table(pa.Table.from_pylist(RECORDS), home.path / "whole", write_page_checksum=True)
    whole = (home.path / "whole").read_bytes()
    for damaged in [whole[:-100], whole[:500] + bytes(50) + whole[550:]]:
        (home.path / "docs.parquet").write_bytes(damaged)
        outcome = home.attempt("batchindexing", "docs.parquet")
        assert outcome.returncode == 1 and "docs.parquet" in outcome.stderr and "panicked" not in outcome.stderr


def test_vectors_topics_and_judgments_in_parquet(home):
    vectors = np.random.default_rng(1).standard_normal((500, 24), dtype=np.float32)
    (home.path / "set").mkdir()
    tables = {
        "corpus": {"id": [f"d{n}" for n in range(500)], "text": ["x"] * 500, "embedding": list(vectors)},
        "queries": {"qid": [1], "query": ["x"], "embedding": pa.FixedSizeListArray.from_arrays(vectors[7], 24)},
        "qrels": {"query-id": [1], "corpus-id": ["d7"], "score": [1]},
    }
    for name, columns in tables.items():
        pq.write_table(pa.table(columns), home.path / f"set/{name}.parquet")
    home.run("batchindexing", shutil.make_archive(home.path / "set", "zip", home.path / "set"))
    home.run("batchretrieval", "-t", "set.zip", "-w", "Dense", "-o", "./run")
    scores = [float(row.split()[4]) for row in (home.path / "run").read_text().splitlines()]
    assert scores == pytest.approx(sorted(vectors.astype(float) @ vectors[7].astype(float), reverse=True), abs=1e-9)
    assert home.run("trec_eval", "-m", "map", "set.zip", "run").split()[-1] == "1.0000"


def test_published_collections_go_to_a_table_as_they_are(home):
    beir = home.path / "beir/nfcorpus"
    shutil.copytree(PUBLISHED / "nfcorpus/qrels", beir / "qrels")
    shutil.copy(PUBLISHED / "nfcorpus/queries.jsonl", beir)
    (beir / "corpus.jsonl").write_bytes(gzip.decompress((PUBLISHED / "nfcorpus/corpus.jsonl.gz").read_bytes()))
    zipped = shutil.make_archive(home.path / "nfcorpus", "zip", beir.parent)
    cacm, nfcorpus = PUBLISHED / "cacm", PUBLISHED / "nfcorpus"
    for collection, topics, qrels, measure, expected in [
        (cacm / "cacm.tar.gz", cacm, cacm, "AP", "0.3123"),
        (nfcorpus / "corpus.jsonl.gz", nfcorpus / "topics.test.tsv", nfcorpus, "nDCG@10", "0.3218"),
        (zipped, zipped, zipped, "nDCG@10", "0.3218"),
    ]:
        design = f"collection = {collection}\ntopics = {topics}\nqrels = {qrels}\nmeasures = {measure}\n"
        assert expected in home.run(
            "experiment", home.write("e.properties", design + "preset = anserini\nsystems = BM25\n")
        )


@pytest.mark.parametrize(
    ("language", "anserini"),
    [("ar", 0.9238), ("de", 0.9307), ("es", 0.9473), ("ru", 0.9448), ("tr", 0.9283), ("zh", 0.9573)],
)
def test_each_language_is_level_with_anserini(home, language, anserini):
    folder = PUBLISHED / "xquad" / language
    home.run("batchindexing", "--language", language, folder / "docs.jsonl.gz")
    home.run("batchretrieval", "-t", folder / "topics.tsv", "-w", "LuceneBM25", "-o", "./run")
    report = home.run("trec_eval", "-c", "-M", "10", "-m", "recip_rank", folder / "qrels", "run")
    assert float(report.split()[-1]) >= anserini
