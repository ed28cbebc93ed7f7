"""The steps of MapReduceIndexerTool's tutorial, and of Terrier's page on Hadoop, on a real HDFS."""

import gzip
import os
import subprocess
import urllib.request
from pathlib import Path

import fastavro
import pytest
import services
from services import Collection

ROOT = Path(__file__).resolve().parents[2]
TWEETS = ROOT / "share/tweets"
TOOL = [
    "jar",
    "search-mr-job.jar",
    "org.apache.solr.hadoop.MapReduceIndexerTool",
    "-D",
    "mapred.child.java.opts=-Xmx500m",
]


@pytest.fixture(scope="module")
def hdfs(tmp_path_factory):
    with services.hdfs(tmp_path_factory.mktemp("hdfs")) as store:
        store.put("user/kim/in/tweets.avro", (TWEETS / "tweets.avro").read_bytes())
        yield store


def index_tweets(home, hdfs, *options):
    home.write("log4j.properties", "log4j.rootLogger=WARN, A1\nlog4j.logger.org.kitesdk.morphline=TRACE\n")
    job = [*TOOL, "--log4j", "log4j.properties", "--morphline-file", TWEETS / "morphline.conf", "--verbose"]
    outcome = home.attempt(*job, "--output-dir", f"{hdfs.url}/user/kim/out", *options, f"{hdfs.url}/user/kim/in")
    assert outcome.returncode == 0, outcome.stderr
    return outcome


def tweet_ids():
    with (TWEETS / "tweets.avro").open("rb") as file:
        return sorted(str(tweet["id"]) for tweet in fastavro.reader(file))


def test_tweets_go_live(home, hdfs):
    with services.served(home, "--writable") as address:
        Collection(f"http://{address}/solr").ok("admin/collections", action="CREATE", name="sample", numShards=2)
        tweets = Collection(f"http://{address}/solr/sample")
        tweets.ok("update", [{"id": "stale"}])
        home.run("collection", "--deletedocs", "sample")
        target = ["--zk-host", f"{address}/solr", "--collection", "sample"]
        trial = index_tweets(home, hdfs, *target, "--dry-run")
        assert "=account_s" in trial.stdout and "loading [" in trial.stderr and tweets.documents() == []
        index_tweets(home, hdfs, *target, "--go-live")
        assert [tweet["id"] for tweet in tweets.documents()] == tweet_ids()
        with urllib.request.urlopen(f"{tweets.url}/select?q=*%3A*&wt=json&indent=true") as reply:
            assert reply.read().decode().count("\n") > 50
        assert tweets.ok("schema/fields/text")["field"]["type"] == "text_general"


def test_offline_shards_are_moved_into_place(home, hdfs):
    place = f"-Dcollections.path={hdfs.url}/solr"
    home.run("collection", "--create", "sample", "-s", 2, "--solr-home-dir", TWEETS / "solr", place)
    index_tweets(home, hdfs, "--solr-home-dir", TWEETS / "solr", "--collection", "sample", "--shards", 2)
    for shard in range(2):
        core = f"solr/sample/core_node{shard + 1}/data"
        for folder in ["index", "tlog"]:
            assert b"true" in hdfs.call(f"{core}/{folder}", "DELETE&recursive=true", "DELETE")
        assert b"true" in hdfs.call(
            f"user/kim/out/results/part-0000{shard}/data/index", f"RENAME&destination=/{core}", "PUT"
        )
    with services.served(home, place) as address:
        tweets = Collection(f"http://{address}/solr/sample").documents()
    assert [tweet["id"] for tweet in tweets] == tweet_ids()
    assert set(tweets[0]) == {"id", "text", "created_dt", "account_s", "retweets_i"}


def test_a_terrier_home_for_hadoop_runs_unchanged(home, hdfs, sample):
    files = sorted((sample / "collection").iterdir())
    for path in files:
        hdfs.put(f"Collections/sample/{path.stem}.gz", gzip.compress(path.read_bytes()))
    (home.path / "etc").mkdir()
    home.write("etc/collection.spec", "".join(f"{hdfs.url}/Collections/sample/{path.stem}.gz\n" for path in files))
    settings = {
        "terrier.plugins": "org.terrier.utility.io.HadoopPlugin",
        "plugin.hadoop.hod": "/usr/local/hod/bin/hod",
        "plugin.hadoop.hod.nodes": "6",
        "trec.collection.class": "TRECCollection",
        "terrier.index.path": f"{hdfs.url}/Indices/sample",
    }
    home.write("etc/terrier.properties", "".join(f"{name}={value}\n" for name, value in settings.items()))
    environment = home.environment | {
        "TERRIER_HOME": str(home.path),
        "PATTERDALE": str(Path(os.environ["PATTERDALE"]).resolve()),
    }
    subprocess.run([ROOT / "bin/trec_terrier.sh", "-i", "-H"], cwd=home.path, env=environment, check=True)
    home.run("batchindexing", sample / "collection", "-j", "-I", "local")
    assert "data.manifest" in hdfs.files("Indices/sample")
    assert home.run("indexstats") == home.run("indexstats", "-I", "local")
