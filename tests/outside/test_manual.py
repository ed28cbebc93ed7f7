"""The tutorial and the recipes run as they are written, and the manual's links lead somewhere."""

import gzip
import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
GUIDES = [ROOT / "docs/tutorial.md", ROOT / "docs/own-model.md", *sorted((ROOT / "docs/recipes").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def download_nfcorpus(folder):
    """Makes the archive that BEIR distributes."""
    source = Path(os.environ["REFERENCE"]).resolve().parent / "published/nfcorpus"
    with zipfile.ZipFile(folder / "nfcorpus.zip", "w") as archive:
        archive.writestr("nfcorpus/corpus.jsonl", gzip.decompress((source / "corpus.jsonl.gz").read_bytes()))
        for path in [source / "queries.jsonl", *(source / "qrels").iterdir()]:
            archive.write(path, f"nfcorpus/{path.relative_to(source)}")


def serve(command, folder, environment):
    """Runs a server on a free port until it has printed its address."""
    line = ["bash", "-c", f"exec {command.strip()} --port 0"]
    with subprocess.Popen(line, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline()
        server.terminate()
    assert address.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_runs_as_it_is_written(page, home):
    """`sh` blocks are run, `text` blocks must have been printed, and others are saved under the name before them."""
    (home.path / "bin").mkdir()
    (home.path / "bin/patterdale").symlink_to(Path(os.environ["PATTERDALE"]).resolve())
    environment = home.environment | {"PATH": f"{home.path}/bin:{os.environ['PATH']}"}
    text = page.read_text()
    if "nfcorpus.zip" in text:
        download_nfcorpus(home.path)
    folder, printed, end, checked = home.path, "", 0, 0
    for block in BLOCK.finditer(text):
        prose, (kind, content), end = text[end : block.start()], block.groups(), block.end()
        if kind == "sh" and content.startswith("patterdale serve"):
            serve(content, folder, environment)
        elif kind == "sh":
            script = ["bash", "-e", "-o", "pipefail", "-c", f"exec 2>&1\n{content}pwd >{home.path}/folder"]
            outcome = subprocess.run(script, cwd=folder, env=environment, capture_output=True, text=True, check=False)
            printed = outcome.stdout
            assert (outcome.returncode != 0) == ("mistake" in prose), content + printed
            folder = Path((home.path / "folder").read_text().strip())
        elif kind == "text":
            for part in content.split("...\n"):
                assert " ".join(part.split()) in " ".join(printed.split()), f"{part}is not in\n{printed}"
            checked += 1
        else:
            (folder / re.findall(r"`([^`]+)`", prose)[-1]).write_text(content)
    assert checked
    assert not re.search(r"^    (\$ )?patterdale ", BLOCK.sub("", text), re.MULTILINE), "this command is not run"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_its_target_and_every_page_its_link():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    linked = set()
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text())):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"
            if page.name == "README.md":
                linked.add(target)
    assert set(pages) <= linked
