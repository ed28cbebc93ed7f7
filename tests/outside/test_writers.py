"""Several machines with one index: in S3, in HDFS, and on a disk whose `flock` fails as Lustre's may.

A machine is a home with a cache of its own.
"""

import errno
import json
import os
import signal
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import services
from conftest import Home
from services import wait_for

NO_FLOCK = "#include <errno.h>\nint flock(int file, int operation) { errno = CODE; return -1; }\n"
ELSEWHERE = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child"]


class Disk:
    def __init__(self, folder, code):
        library = folder / "no_flock.so"
        command = ["cc", "-shared", "-fPIC", f"-DCODE={code}", "-x", "c", "-o", library, "-"]
        subprocess.run(command, input=NO_FLOCK, text=True, check=True)
        self.folder, self.url = folder, str(folder)
        self.environment = {"LD_PRELOAD": str(library)}

    def files(self, folder):
        paths = [path for path in (self.folder / folder).rglob("*") if path.is_file() and path.suffix != ".lock"]
        return {str(path.relative_to(self.folder / folder)): path.read_bytes() for path in paths}


@pytest.fixture(scope="module", params=["disk", "s3", "hdfs"])
def store(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "disk":
        yield Disk(folder, errno.ENOSYS)
    else:
        with getattr(services, request.param)(folder) as store:
            yield store


@pytest.fixture
def machines(store, tmp_path_factory):
    homes = [Home(tmp_path_factory.mktemp("machine")) for _ in range(3)]
    for home in homes:
        home.environment |= store.environment
    return homes


def documents(home, docno):
    return home.write(f"{docno}.tsv", f"{docno}\tfish {docno}\n")


def docnos(home, index):
    home.run("indexcheck", "-I", index)
    run = home.run("br", "-I", index, "-t", home.write("topics", "1\tfish\n"), "-o", "-", "-w", "Tf")
    return sorted(row.split()[2] for row in run.splitlines())


def on_each(machines, work):
    with ThreadPoolExecutor(len(machines)) as pool:
        return list(pool.map(work, machines, "abc"))


def start_writing(home, index, *options, wrapper=()):
    """A build that holds the index until its input is closed."""
    command = [*wrapper, os.path.abspath(os.environ["PATTERDALE"]), "bi", "-", "-I", index, *options]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(command, cwd=home.path, env=home.environment, text=True, **pipes)
    # This is more than a pipe holds, so it returns only once the build is reading.
    process.stdin.write("slow\tfish\n" + "".join(f"filler{number}\tweed\n" for number in range(30000)))
    process.stdin.flush()
    return process


def test_of_those_who_create_one_index_one_wins(store, machines):
    for attempt in range(4):
        url = f"{store.url}/created-{attempt}"
        built = on_each(machines, lambda home, name, url=url: home.attempt("bi", documents(home, name), "-I", url))
        winners = [name for name, outcome in zip("abc", built, strict=True) if outcome.returncode == 0]
        assert len(winners) == 1 and docnos(machines[0], url) == winners, built
        assert len(store.files(f"created-{attempt}")) == 2


def test_no_change_is_lost_and_the_index_always_opens(store, machines):
    url = f"{store.url}/shared"
    machines[0].run("bi", documents(machines[0], "first"), "-I", url, "--shards", 2)

    def change(home, name):
        for number in range(5):
            rows = home.write("rows.trec", f"<DOC><DOCNO>{name}{number}</DOCNO>fish</DOC>\n<DOC>no docno</DOC>\n")
            home.run("bi", rows, "--append", "--skip-bad", "-I", url)
            home.run("queries", "add", f"{name}{number}", "fish", "-I", url)
            home.run("indexstats", "-I", url)
        indexer = home.write("indexer.xml", '<indexer table="t"><field name="name_t" value="f:n"/></indexer>')
        home.run("add-indexer", "-n", name, "-c", indexer, "-I", url)

    on_each(machines, change)
    added = [f"{name}{number}" for name in "abc" for number in range(5)]
    assert docnos(machines[0], url) == [*added, "first"]
    assert sorted(docnos(machines[1], f"{url}/part-00000") + docnos(machines[1], f"{url}/part-00001")) == [
        *added,
        "first",
    ]
    files = store.files("shared")
    assert sorted(json.loads(files["data.queries.json"])) == added
    assert sorted(json.loads(files["data.indexers.json"])) == list("abc")
    assert len(files["data.skipped.tsv"].splitlines()) == 1 + len(added)
    assert not [name for name in files if ".claims" in name or ".maps" in name or ".work" in name]


def test_a_second_writer_is_refused_until_the_first_is_killed(store, machines):
    first, second, _ = machines
    url = f"{store.url}/killed"
    first.run("bi", documents(first, "old"), "-I", url)
    with start_writing(first, url, "--overwrite") as slow:
        refused = second.attempt("bi", documents(second, "b"), "--overwrite", "-I", url)
        assert refused.returncode == 1 and "another process is writing" in refused.stderr
        assert docnos(second, url) == ["old"]
        slow.kill()
    second.run("bi", "b.tsv", "--overwrite", "-I", url)
    assert docnos(first, url) == ["b"] and len(store.files("killed")) == 2


def test_a_frozen_writer_elsewhere_is_replaced_and_then_refused(store, machines):
    first, second, third = machines
    url = f"{store.url}/frozen"
    first.run("bi", documents(first, "old"), "-I", url)
    with start_writing(first, url, "--overwrite", wrapper=ELSEWHERE) as wrapper:
        (frozen,) = psutil.Process(wrapper.pid).children()
        frozen.send_signal(signal.SIGSTOP)
        try:
            with start_writing(second, url, "--append") as successor:
                frozen.send_signal(signal.SIGCONT)
                assert wrapper.communicate("stale\tfish\n")[1] and wrapper.returncode == 1
                assert docnos(third, url) == ["old"]
                log = successor.communicate("new\tfish\n")[1]
                assert successor.returncode == 0, log
        finally:
            wrapper.kill()
    assert docnos(third, url) == ["new", "old", "slow"]


def test_of_two_plans_one_wins_and_the_other_keeps_its_map_tasks(store, machines):
    first, second, _ = machines
    url = f"{store.url}/planned"
    first.run("bi", documents(first, "old"), "-I", url)

    def plan(home, name):
        options = ["--append", "-I", url, "--plan", "plan", "-Dterrier.hadoop.indexing.reducers=1"]
        home.run("bi", f"{name}.tsv", *options)

    documents(first, "a")
    documents(second, "b")
    plan(first, "a")
    plan(second, "b")
    for stage in ["map", "finish"]:
        first.run("task", "plan", stage, 0)
        second.run("task", "plan", stage, 0)
    first.run("task", "plan", "commit")
    assert "has changed since the plan" in second.attempt("task", "plan", "commit").stderr
    assert docnos(second, url) == ["a", "old"]

    plan(second, "b")
    second.run("task", "plan", "finish", 0)
    second.run("task", "plan", "commit")
    assert docnos(first, url) == ["a", "b", "old"]
    assert not [name for name in store.files("planned") if ".maps" in name]


@pytest.mark.parametrize("store", ["s3"], indirect=True)
@pytest.mark.parametrize("has_flock", [True, False])
def test_cached_files_stay_while_a_process_reads_them(store, machines, has_flock):
    reader, writer, _ = machines
    if not has_flock:
        reader.environment |= Disk(reader.path, errno.ENOLCK).environment
    url = f"{store.url}/cached-{has_flock}"
    writer.run("bi", documents(writer, "old"), "-I", url)
    with reader.start("interactive", "-I", url, stdin=subprocess.PIPE) as session:
        (old,) = wait_for(lambda: list(reader.path.glob("cache/*/*/*.segment")))
        writer.run("bi", documents(writer, "new"), "-I", url, "--overwrite")
        assert docnos(reader, url) == ["new"] and old.exists()
        session.kill()
    assert docnos(reader, url) == ["new"] and not old.exists()


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_every_kind_of_lock_works_without_flock(home, sample, code):
    home.environment |= Disk(home.path, code).environment
    home.run("quickstart")
    home.run("bi", sample / "collection", "-I", "index")
    retrieve = ["br", "-I", "index", "-t", sample / "topics.trec", "-w", "Tf"]
    on_each([home] * 3, lambda home, _: home.run(*retrieve))
    assert len(list(home.path.glob("var/results/Tf_*.res"))) == 3

    for docno in ["a", "b"]:
        with home.start("serve", "--writable", "--port", 0, "-I", "live") as server:
            try:
                url = server.stdout.readline().strip()
                assert "another server" in home.attempt("serve", "--writable", "--port", 0, "-I", "live").stderr
                update = json.dumps([{"id": docno, "text": "fish"}]).encode()
                address = f"{url}solr/data/update?commit={str(docno == 'b').lower()}"
                urllib.request.urlopen(urllib.request.Request(address, update, {"Content-Type": "application/json"}))
            finally:
                server.kill()
    assert docnos(home, "live") == ["a", "b"]


def test_only_a_dead_process_loses_its_unfinished_file_without_flock(home, sample):
    home.environment |= Disk(home.path, errno.ENOLCK).environment
    home.run("bi", sample / "collection")
    many = home.write("many", "".join(f"{number}\tlight water river\n" for number in range(200000)))
    retrieve = ["br", "-t", sample / "topics.trec", "-o", "./quick.res"]
    with home.start("br", "-t", many, "-o", "./slow.res") as slow:
        (unfinished,) = wait_for(lambda: list(home.path.glob(".patterdale-*.tmp")))
        slow.send_signal(signal.SIGSTOP)
        try:
            home.run(*retrieve)
            assert unfinished.exists()
        finally:
            slow.kill()
    home.run(*retrieve)
    assert not unfinished.exists()
