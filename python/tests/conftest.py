"""Tests of the installed wheel. REFERENCE names a folder with Vaswani and Terrier's stop list, which are not ours."""

import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

REFERENCE = Path(os.environ["REFERENCE"]).resolve()
STOPWORDS = REFERENCE / "stopword-list.txt"
QRELS = REFERENCE / "vaswani/qrels"


def command(*words, **options):
    return subprocess.check_output([Path(sys.executable).parent / "patterdale", *map(str, words)], text=True, **options)


@pytest.fixture(scope="session")
def documents():
    files = sorted((REFERENCE / "vaswani/corpus").iterdir())
    text = "".join((gzip.decompress if file.suffix == ".gz" else bytes)(file.read_bytes()).decode() for file in files)
    return [
        {"docno": docno, "text": body} for docno, body in re.findall(r"<DOCNO>(.*?)</DOCNO>(.*?)</DOC>", text, re.S)
    ]


@pytest.fixture(scope="session")
def queries():
    found = re.findall(
        r"<num>(.*?)</num>\s*<title>(.*?)</title>", (REFERENCE / "vaswani/topics.trec").read_text(), re.S
    )
    return {qid.strip(): " ".join(title.lower().split()) for qid, title in found}
