"""Builds on real Spark, HDFS and S3 give the bytes of a local build."""

import contextlib
import sys

import psutil
import pytest
import services
from conftest import Home
from services import ON_SPARK, SECRET, wait_for

FEW_REDUCERS = "-Dterrier.hadoop.indexing.reducers=4"


def index_files(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def counters(log):
    return [line for line in log.splitlines() if line.startswith("  ") and not line.startswith(("  time", "  runs"))]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("local"))
    home.write("topics", services.write_corpus(home.path / "corpus"))
    home.log = home.attempt("bi", "corpus", "-H", "-I", "one").stderr
    home.run("bi", "corpus", "-H", "-I", "two", "--shards", 2)
    return home


@pytest.fixture
def home(home, local):
    home.environment |= services.SPARK_ENVIRONMENT | {"PYSPARK_PYTHON": sys.executable}
    (home.path / "corpus").symlink_to(local.path / "corpus")
    return home


def running_task(process, stage):
    for child in psutil.Process(process.pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if child.cmdline()[1:4:2] == ["task", stage]:
                return child.parents()
    assert process.poll() is None, process.communicate()


def test_spark_gives_the_local_bytes_though_an_executor_is_killed(home, local):
    build = home.start("bi", "corpus", "-I", "one", *ON_SPARK)
    parents = wait_for(lambda: running_task(build, "map"))
    next(parent for parent in parents if "CoarseGrainedExecutorBackend" in " ".join(parent.cmdline())).kill()
    log = build.communicate()[1]
    assert build.returncode == 0, log
    assert index_files(home.path / "one") == index_files(local.path / "one")
    assert counters(log) == counters(local.log) and all(
        f"{stage}: 100%" in log for stage in ["map", "reduce", "finish"]
    )


def test_a_killed_driver_leaves_no_index_and_a_rerun_resumes(home, local):
    (home.path / "etc").mkdir()
    home.write("etc/collection.spec", "corpus\n")
    command = ["trec_terrier", "-i", *ON_SPARK, "-Dindexing.shards=2", FEW_REDUCERS]
    build = home.start(*command)
    wait_for(lambda: running_task(build, "reduce"))
    spark = psutil.Process(build.pid).children()
    build.kill()
    build.wait()
    wait_for(lambda: all(not child.is_running() or child.status() == psutil.STATUS_ZOMBIE for child in spark))
    assert "no index here" in home.attempt("indexstats").stderr
    again = home.attempt(*command)
    assert again.returncode == 0 and "resumed map tasks: 5" in again.stderr, again.stderr
    assert index_files(home.path / "var/index") == index_files(local.path / "two")


def test_bad_input_on_an_executor_is_the_usual_error(home):
    home.write("bad.trec", "<DOC><DOCNO>a</DOCNO>fine</DOC>\n<DOC>no docno</DOC>\n")
    here, there = home.attempt("bi", "bad.trec"), home.attempt("bi", "bad.trec", *ON_SPARK)
    assert (there.returncode, there.stderr) == (1, here.stderr) and "bad.trec:2" in here.stderr
    assert "Master must" in home.attempt("bi", "bad.trec", "-H", "-Dspark.master=nonsense").stderr
    home.environment["SPARK_HOME"] = "nowhere"
    assert "install Spark" in home.attempt("bi", "bad.trec", *ON_SPARK).stderr


@pytest.fixture(scope="module", params=["s3", "hdfs"])
def store(request, local, tmp_path_factory):
    with getattr(services, request.param)(tmp_path_factory.mktemp(request.param)) as store:
        for path in sorted((local.path / "corpus").iterdir()):
            store.put(f"corpus/{path.name}", path.read_bytes())
        store.put("corpus/_SUCCESS", b"<DOC>not a document")
        yield store


def ranking(home, index, topics):
    return home.run("br", "-I", index, "-t", topics, "-o", "-", "-w", "BM25")


def test_a_local_build_reads_from_and_writes_to_the_store(home, local, store):
    home.environment |= store.environment
    url, topics = f"{store.url}/local", local.path / "topics"
    spec = home.write("spec", f"{store.url}/corpus/0.trec\n{store.url}/corpus/[1-4].*\n")
    home.run("bi", "-s", spec, "-j", f"-Dterrier.index.path={url}")
    assert store.files("local") == index_files(local.path / "one")
    assert ranking(home, url, topics) == ranking(local, "one", topics)
    assert "fetching" not in home.attempt("indexcheck", "-I", url).stderr
    assert "already exists" in home.attempt("bi", "-s", spec, "-I", url).stderr
    assert "no such file" in home.attempt("bi", f"{store.url}/absent").stderr

    home.write("more", "0-1\tzebra\nnew\tzebra crossing\n")
    home.run("bi", "more", "-I", url, "--append", "--duplicates", "last")
    assert [row.split()[2] for row in ranking(home, url, home.write("q", "1\tzebra\n")).splitlines()] == ["0-1", "new"]
    home.run("bi", "more", "-I", url, "--overwrite")
    assert len(store.files("local")) == 2 and "documents: 2\n" in home.run("indexstats", "-I", url)


def test_spark_exchanges_runs_through_the_store(home, local, store):
    home.environment |= store.environment
    logs = home.path / "events"
    logs.mkdir()
    logging = ["-Dspark.eventLog.enabled=true", f"-Dspark.eventLog.dir={logs}", "-Dspark.eventLog.compress=false"]
    options = ["--shards", 2, FEW_REDUCERS, f"-Dspark.hadoop.fs.s3a.secret.key={SECRET}", *logging]
    built = home.attempt("bi", f"{store.url}/corpus", "-I", f"{store.url}/spark", *ON_SPARK, *options)
    assert built.returncode == 0, built.stderr
    assert store.files("spark") == index_files(local.path / "two")
    home.run("bi", f"{store.url}/corpus", "-I", f"{store.url}/planned", "--plan", "plan")
    home.run("br", "-I", f"{store.url}/spark", "-t", local.path / "topics", "-o", "run")
    written = [path.read_bytes() for path in home.path.rglob("*") if path.is_file()]
    assert list(logs.iterdir()) and not any(SECRET.encode() in data for data in [*written, built.stderr.encode()])


def test_a_damaged_remote_index_is_refused_and_not_cached(home, local, store):
    home.environment |= store.environment
    for name, data in index_files(local.path / "one").items():
        damaged = data[:999] + bytes([data[999] ^ 1]) + data[1000:] if name.endswith("segment") else data
        store.put(f"damaged/{name}", damaged)
    failure = home.attempt("indexstats", "-I", f"{store.url}/damaged")
    assert failure.returncode == 1 and f"{store.url}/damaged/data.0-" in failure.stderr and "checksum" in failure.stderr
    assert not list((home.path / "cache").rglob("*.segment"))


def test_missing_or_wrong_credentials_are_errors_even_with_skip_bad(home, tmp_path_factory):
    with services.s3(tmp_path_factory.mktemp("keys")) as store:
        store.put("docs.tsv", b"a\tfish\n")
        for change, mention in [
            ({"AWS_SECRET_ACCESS_KEY": ""}, "no S3 credentials"),
            ({"AWS_ACCESS_KEY_ID": "x"}, "credentials"),
        ]:
            home.environment |= store.environment | change
            failure = home.attempt("bi", f"{store.url}/docs.tsv", "--skip-bad")
            assert failure.returncode == 1 and mention in failure.stderr and len(failure.stderr.splitlines()) == 1
