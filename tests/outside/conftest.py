"""Tests against other programs. PATTERDALE names a binary that has the features `documents` and `remote`.

REFERENCE names a folder with the Vaswani and Cranfield collections, which are not ours to ship. The folder
`published` beside it has CACM, NFCorpus and XQuAD, with Anserini's runs.
JARS names the folder that `tests/outside/java/fetch` filled. `weed` must be on the PATH.
"""

import os
import subprocess
from pathlib import Path

import pytest


class Home:
    def __init__(self, path):
        self.path = path
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("TERRIER", "AWS_"))
        } | {"XDG_CACHE_HOME": str(path / "cache")}

    def start(self, *arguments, **options):
        command = [Path(os.environ["PATTERDALE"]).resolve(), *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=self.path, env=self.environment, text=True, **pipes | options)

    def attempt(self, *arguments):
        process = self.start(*arguments)
        output = process.communicate()
        return subprocess.CompletedProcess(process.args, process.returncode, *output)

    def run(self, *arguments):
        outcome = self.attempt(*arguments)
        assert outcome.returncode == 0, outcome.stderr
        return outcome.stdout

    def write(self, name, text):
        (self.path / name).write_text(text)
        return self.path / name


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


@pytest.fixture(scope="session")
def sample():
    return Path(__file__).resolve().parents[2] / "share/sample"


@pytest.fixture(scope="session", params=["vaswani", "cranfield"])
def collection(request, tmp_path_factory):
    """A home with an index, `topics`, `qrels` and four runs."""
    home = Home(tmp_path_factory.mktemp(request.param))
    folder = Path(os.environ["REFERENCE"]).resolve() / request.param
    home.run("batchindexing", folder / "corpus")
    (home.path / "qrels").symlink_to(folder / "qrels")
    (home.path / "topics").symlink_to(folder / "topics.trec")
    for model in ["BM25", "DPH", "PL2", "CoordinateMatch"]:
        home.run("batchretrieval", "-w", model, "-t", "topics", "-o", f"./{model}")
    return home
