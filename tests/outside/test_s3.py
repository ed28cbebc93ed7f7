"""S3's odd keys, failures and credentials."""

import json
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import services
from conftest import Home
from s3_proxy import EMPTY, Quiet, proxy, serving
from services import SECRET


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with services.s3(tmp_path_factory.mktemp("s3")) as store:
        yield store


def docnos(home, index):
    run = home.run("br", "-I", index, "-t", home.write("topics", "1\tfish\n"), "-o", "-", "-w", "Tf")
    return sorted(row.split()[2] for row in run.splitlines())


def test_folder_markers_are_not_files_and_every_key_is_read(home, store):
    for marker in ["odd/", "odd/sub/", "odd/void/", "odd/sub_$folder$"]:
        store.put(marker, b"")
    keys = {"a": "a.tsv", "b": f"{EMPTY}/a.tsv", "c": f"sub/{EMPTY}/c.tsv", "d": "sub/d &+%\té.tsv"}
    for docno, key in keys.items():
        store.put(f"odd/{key}", f"{docno}\tfish\n".encode())
    with proxy(store) as environment:
        home.environment |= environment
        for entry, expected in [("", "abcd"), ("/", "abcd"), ("/*", "abcd"), ("//a.tsv", "b"), ("/sub//", "c")]:
            built = home.attempt("bi", f"{store.url}/odd{entry}", "--overwrite", "-I", "index")
            assert built.returncode == 0 and f"files: {len(expected)}\n" in built.stderr, built.stderr
            assert docnos(home, "index") == list(expected)
        for _ in range(2):
            home.run("bi", f"{store.url}/odd", "--overwrite", "-I", f"{store.url}/made//index")
        assert docnos(home, f"{store.url}/made//index") == list("abcd")
    assert len(store.files(f"made/{EMPTY}/index")) == 2


def test_archives_in_a_store_are_read_as_folders(home, store):
    for kind, docno in [("zip", "a"), ("gztar", "b")]:
        (home.path / kind).mkdir()
        home.write(f"{kind}/corpus.tsv", f"{docno}\tfish\n")
        home.write(f"{kind}/queries.tsv", "1\tfish\n")
        archive = Path(shutil.make_archive(home.path / kind, kind, home.path / kind))
        store.put(f"packed/{archive.name}", archive.read_bytes())
    with proxy(store) as environment:
        home.environment |= environment
        for entry, expected in [("", ["a", "b"]), ("/zip.zip", ["a"]), ("/gztar.tar.gz/corpus.tsv", ["b"])]:
            home.run("bi", f"{store.url}/packed{entry}", "--overwrite", "-I", "index")
            assert docnos(home, "index") == expected


def test_a_request_outlasts_a_long_run_of_errors(home, store):
    statuses = [500, 503] * 5

    def fail_at_first(request, forward):
        return (statuses.pop(),) if statuses else forward()

    store.put("busy/a.tsv", b"a\tfish\n")
    with proxy(store, fail_at_first) as environment:
        home.environment |= environment
        assert "no index here" in home.attempt("indexstats", "-I", f"{store.url}/busy").stderr
    assert not statuses


@pytest.mark.parametrize("status", [500, 400])
def test_a_write_that_landed_is_not_reported_as_failed(home, store, status):
    answered = set()

    def lose_first_answers(request, forward):
        answer = forward()
        is_conditional = "If-Match" in request.headers or "If-None-Match" in request.headers
        if request.command == "GET" or request.path in answered or status != 500 and not is_conditional:
            return answer
        answered.add(request.path)
        return (status,)

    url = f"{store.url}/landed-{status}"
    with proxy(store, lose_first_answers) as environment:
        home.environment |= environment
        for command in [
            ["bi", home.write("a.tsv", "a\tfish\nb\tfish\n"), "--shards", 2],
            ["bi", home.write("c.tsv", "c\tfish\n"), "--append"],
            ["delete", "a"],
            ["queries", "add", "q", "fish"],
        ]:
            answered.clear()
            home.run(*command, "-I", url)
            assert any(path.endswith((".manifest", ".json")) for path in answered)
        assert docnos(home, url) == ["b", "c"]
    assert not [name for name in store.files(f"landed-{status}") if "lock" in name]


def test_an_upload_in_parts_outlasts_the_loss_of_its_last_answer(home, store):
    lost = []

    def lose_the_completion(request, forward):
        answer = forward()
        if request.command == "POST" and "uploadId" in request.path and ".segment" in request.path and not lost:
            lost.append(request.path)
            return (500,)
        return answer

    noise = random.Random(1)
    home.write("noise.tsv", "".join(f"{number}\t{noise.randbytes(10000).hex()}\n" for number in range(1000)))
    with proxy(store, lose_the_completion) as environment:
        home.environment |= environment
        home.run("bi", "noise.tsv", "--store-text", "-I", f"{store.url}/parts")
        home.run("indexcheck", "-I", f"{store.url}/parts")
    assert lost


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_writer_that_is_cut_off_at_its_commit_harms_no_other(home, store, tmp_path_factory, moment):
    other = Home(tmp_path_factory.mktemp("other"))
    other.environment |= store.environment
    url = f"{store.url}/cut-{moment}"
    other.run("bi", other.write("a.tsv", "a\tfish\n"), "-I", url)
    is_cut, is_mended = threading.Event(), threading.Event()

    def cut_at_the_manifest(request, forward):
        if request.command == "PUT" and request.path.endswith("data.manifest") and not is_cut.is_set():
            if moment == "after":
                forward()
            is_cut.set()
        return (503,) if is_cut.is_set() and not is_mended.is_set() else forward()

    with proxy(store, cut_at_the_manifest) as environment, ThreadPoolExecutor() as pool:
        home.environment |= environment
        slow = pool.submit(home.attempt, "bi", home.write("b.tsv", "b\tfish\n"), "--append", "-I", url)
        services.wait_for(is_cut.is_set)
        other.run("bi", other.write("c.tsv", "c\tfish\n"), "--append", "-I", url)
        is_mended.set()
        outcome = slow.result()
    assert docnos(other, url) == (["a", "b", "c"] if moment == "after" else ["a", "c"])
    # Its successor has merged the segments, so nothing is left by which it could tell.
    assert outcome.returncode == 1 and "may or may not have been made" in outcome.stderr
    other.run("indexcheck", "-I", url)


def test_eks_pod_identity(home, store):
    class Agent(Quiet):
        def do_GET(self):
            if self.headers["Authorization"] != "the-pods-token":
                return self.reply(403)
            keys = {"AccessKeyId": "tester", "SecretAccessKey": SECRET, "Token": "", "AccountId": "1"}
            self.reply(200, json.dumps(keys | {"Expiration": "2999-01-01T00:00:00Z"}).encode())

    with serving(Agent) as agent:
        home.environment |= store.environment | {
            "AWS_ACCESS_KEY_ID": "",
            "AWS_SECRET_ACCESS_KEY": "",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_METADATA_ENDPOINT": agent,
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{agent}/v1/credentials",
        }
        command = ["bi", home.write("a.tsv", "a\tfish\n"), "-I", f"{store.url}/pod"]
        assert "needs AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE" in home.attempt(*command).stderr
        home.environment["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"] = str(home.write("token", "a-stale-token"))
        refused = home.attempt(*command)
        assert refused.returncode == 1 and "credentials" in refused.stderr and "stale" not in refused.stderr
        home.write("token", "the-pods-token")
        home.run(*command)
        assert docnos(home, f"{store.url}/pod") == ["a"]
