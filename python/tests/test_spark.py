"""The data source, on two real executors."""

import datetime
import json
import os
import sys
from pathlib import Path

import pyspark
import pytest
from conftest import STOPWORDS, command
from pyspark.ml.clustering import KMeans
from pyspark.ml.feature import HashingTF
from pyspark.sql import SparkSession, functions

from patterdale import Index
from patterdale.spark import staging_folder, with_matching_queries, with_term_vectors

os.environ |= {"SPARK_HOME": str(Path(pyspark.__file__).parent), "PYSPARK_PYTHON": sys.executable}
os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"}
SETTINGS = {
    "spark.master": "local-cluster[2,1,1024]",
    "spark.ui.enabled": "false",
    "spark.master.rest.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.shuffle.partitions": "2",
}


def test_the_wheels_command_indexes_on_spark(tmp_path):
    (tmp_path / "docs.tsv").write_text("a\tred fish\nb\tblue boat\n")
    command("batchindexing", "docs.tsv", "-H", *(f"-D{name}={value}" for name, value in SETTINGS.items()), cwd=tmp_path)
    assert Index(tmp_path / "var/index").search("boat")["docno"].tolist() == ["b"]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = SETTINGS | {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
    with SparkSession.builder.config(map=settings).getOrCreate() as session:
        yield session


def save(frame, path, mode="append", **options):
    frame.write.format("patterdale").mode(mode).options(**options).save(str(path))


def load(spark, path, **options):
    return spark.read.format("patterdale").options(**options).load(str(path))


def test_write_with_a_retry_then_read_and_count(spark, documents, tmp_path):
    def fail_once(batches):
        yield from batches
        context = pyspark.TaskContext.get()
        if context.partitionId() == 1 and context.attemptNumber() == 0:
            (tmp_path / "failed").touch()
            raise RuntimeError("a first attempt")

    rows = [(document["docno"], document["text"], number % 7) for number, document in enumerate(documents)]
    frame = spark.createDataFrame(spark.sparkContext.parallelize(rows, 4), "docno string, text string, day_i int")
    save(frame.mapInArrow(fail_once, frame.schema), tmp_path / "index", shards=3, stopwords=str(STOPWORDS))
    assert (tmp_path / "failed").exists() and not list((tmp_path / "index").glob("_staging*"))

    everything = load(spark, tmp_path / "index")
    assert everything.rdd.getNumPartitions() == 3
    assert sorted(map(tuple, everything.select("docno", "text", "day_i").collect())) == sorted(rows)
    everything.createOrReplaceTempView("papers")
    assert spark.sql("SELECT count(*) FROM papers WHERE day_i = 3").first()[0] == sum(row[2] == 3 for row in rows)

    single = Index.build(tmp_path / "single", documents, stopwords=STOPWORDS, properties={"tokens.keep.all": "true"})
    expected = single.search("magnetic field", "BM25", k=0, controls={"bm25.b": 0.3})
    expected = list(zip(expected["docno"], expected["score"], strict=True))
    options = {"query": "magnetic field", "model": "BM25", "controls": "bm25.b=0.3", "fields": "docno,score"}
    assert sorted(map(tuple, load(spark, tmp_path / "index", **options).collect())) == sorted(expected)
    assert sorted(map(tuple, load(spark, tmp_path / "index", max_rows=25, **options).collect())) == sorted(
        expected[:25]
    )
    assert load(spark, tmp_path / "index", filters="day_i:[5 TO *]").count() == sum(row[2] >= 5 for row in rows)


def test_types_duplicates_and_modes(spark, tmp_path):
    when = datetime.datetime(2001, 2, 3, 4, 5, 6)
    rows = [(2**60 + 1, "red", 1.0, ["a", "b"], True, when), (2, "blue", None, None, False, None)]
    frame = spark.createDataFrame(
        rows, "id long, text string, price double, tags array<string>, sold boolean, at_dt timestamp"
    )
    save(frame, tmp_path)
    assert sorted(map(tuple, load(spark, tmp_path).select(frame.columns).collect())) == sorted(rows)
    twice = frame.union(frame.withColumn("text", functions.lit("green")))
    with pytest.raises(Exception, match="give each document its own"):
        save(twice, tmp_path)
    assert len(Index(tmp_path).search("green")["docno"]) == 0
    save(twice, tmp_path, duplicates="last")
    assert (len(Index(tmp_path)), len(Index(tmp_path).search("green")["docno"])) == (2, 2)
    save(frame.limit(1), tmp_path, "overwrite")
    assert len(Index(tmp_path)) == 1
    with pytest.raises(Exception, match="unknown option 'querry'"):
        load(spark, tmp_path, querry="red")


def test_a_column_may_be_empty_in_one_partition(spark, tmp_path):
    rows = spark.sparkContext.parallelize([("a", "oak", "red"), ("b", None, "oak")], 2)
    frame = spark.createDataFrame(rows, "id string, title string, body string")
    with pytest.raises(Exception, match="no column 'titel'"):
        save(frame, tmp_path, text="titel,body")
    save(frame, tmp_path, text="title,body")
    assert load(spark, tmp_path, query="oak").count() == 2


def test_k_means_and_stored_queries(spark, tmp_path):
    texts = ["river boat fish water", "engine wheel road fuel"]
    index = Index.build(tmp_path, [{"docno": f"d{n}", "text": texts[n % 2]} for n in range(40)], store="text")
    vectors = with_term_vectors(load(spark, tmp_path), tmp_path, num_features=1024).cache()
    clusters = KMeans(k=2, seed=1, maxIter=3).fit(vectors).transform(vectors)
    assert (
        clusters.select("text", "prediction").distinct().count()
        == clusters.select("prediction").distinct().count()
        == 2
    )
    assert vectors.where("docno = 'd0'").first().features[HashingTF(numFeatures=1024).indexOf("boat")] == 1 / 20
    index.store_queries({"wet": "boats AND water", "any": "road OR river"})
    matched = with_matching_queries(load(spark, tmp_path), tmp_path).collect()
    assert {(row.text, *row.queries) for row in matched} == {(texts[0], "any", "wet"), (texts[1], "any")}


def test_a_stream_restarts_with_no_loss_or_duplicate(spark, tmp_path):
    def arrive(number):
        lines = (json.dumps({"id": f"{number}-{row}", "text": "fish"}) for row in range(50))
        (tmp_path / f"in/{number}.json").write_text("\n".join(lines))

    def run():
        source = (
            spark.readStream.schema("id string, text string").option("maxFilesPerTrigger", 1).json(f"{tmp_path}/in")
        )
        sink = source.writeStream.format("patterdale").option("checkpointLocation", f"{tmp_path}/checkpoint")
        sink.trigger(availableNow=True).start(f"{tmp_path}/index").awaitTermination()
        return Index(tmp_path / "index")

    (tmp_path / "in").mkdir()
    arrive(0), arrive(1)
    assert len(run()) == 100
    # As if Spark had died after the index's commit, and before its own.
    for name in ["1", ".1.crc"]:
        (tmp_path / "checkpoint/commits" / name).unlink(missing_ok=True)
    arrive(2)
    index = run()
    assert sorted(index.search("fish")["docno"]) == sorted(
        f"{number}-{row}" for number in range(3) for row in range(50)
    )
    assert index.statistics()["tokens"] == 150


def test_file_urls_are_local_paths(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = spark.createDataFrame([("a", "oak")], "id string, text string")
    for name, start in [("one", "file:"), ("three", "file://"), ("host", "file://localhost")]:
        url = f"{start}{tmp_path}/{name}"
        save(frame, url)
        assert len(Index(tmp_path / name)) == len(Index(url)) == load(spark, url).count() == 1
        Index.build(f"{url}-python", [{"docno": "b", "text": "elm"}])
        assert "b" in Index(tmp_path / f"{name}-python")
    with pytest.raises(Exception, match="three slashes"):
        save(frame, "file://data/x")
    assert not list(tmp_path.glob("file:*"))


def test_a_stream_takes_the_last_of_a_repeated_id_and_clears_its_staging(spark, tmp_path):
    def run(number, rows):
        lines = (json.dumps({"id": name, "text": text, "place_i": place}) for place, (name, text) in enumerate(rows))
        (tmp_path / f"in/{number}.json").write_text("\n".join(lines))
        source = spark.readStream.schema("id string, text string, place_i int").json(f"{tmp_path}/in")
        # Repeats fall both within a partition and across two.
        source = source.where("place_i < 3").union(source.where("place_i >= 3"))
        sink = source.writeStream.format("patterdale").queryName("trees").trigger(availableNow=True)
        sink.start(f"file:{tmp_path}/index").awaitTermination()

    (tmp_path / "in").mkdir()
    spark.conf.set("spark.sql.streaming.checkpointLocation", f"{tmp_path}/checkpoints")
    try:
        run(0, [("a", "oak"), ("b", "oak"), ("a", "elm"), ("b", "ash")])
        assert not list((tmp_path / "index").glob("_staging*"))
        # As if it had been killed in the middle of a micro-batch.
        query = json.loads((tmp_path / "checkpoints/trees/metadata").read_text())["id"]
        Path(staging_folder(str(tmp_path / "index"), query), "part").mkdir(parents=True)
        run(1, [("c", "fir"), ("c", "yew")])
    finally:
        spark.conf.unset("spark.sql.streaming.checkpointLocation")
    found = load(spark, tmp_path / "index", fields="docno,text").collect()
    assert dict(map(tuple, found)) == {"a": "elm", "b": "ash", "c": "yew"}
    assert not list((tmp_path / "index").glob("_staging*"))


def test_one_document_among_thousands_has_its_say_in_the_types(spark, tmp_path):
    usual = {"text": "oak", "weight": 1, "tags": "x", "code": 7, "size": 0.5, "flag": True}
    odd = {"text": "oak", "weight": 1.5, "tags": ["x", "y"], "code": "007", "size": 2**60 + 1, "flag": 1, "rare": 3}
    documents = [{"docno": f"d{number}"} | (odd if number == 1 else usual) for number in range(5000)]
    Index.build(tmp_path, documents, properties={"trec.collection.class": "JsonFieldsCollection"})
    row = load(spark, tmp_path).where("docno = 'd1'").first().asDict()
    assert row == odd | {"docno": "d1", "size": str(2**60 + 1), "flag": "1"}


def test_stored_fields_named_score_and_docno_are_not_hidden(spark, tmp_path):
    frame = spark.createDataFrame([("s1", "old-1", 5, "oak")], "sku string, docno string, score int, text string")
    save(frame, tmp_path, id="sku", text="text")
    row = load(spark, tmp_path, query="oak").first()
    assert (row.docno, row.stored_docno, row.stored_score) == ("s1", "old-1", 5)
    assert load(spark, tmp_path).first().score == 5


def test_a_commit_that_keeps_the_counts_is_noticed_by_a_query(spark, tmp_path):
    save(spark.createDataFrame([("a", "oak"), ("b", "elm")], "id string, text string"), tmp_path, shards=2)
    hits = load(spark, tmp_path, query="oak").rdd
    assert hits.count() == 1
    save(spark.createDataFrame([("b", "oak")], "id string, text string"), tmp_path)
    with pytest.raises(Exception, match="the index has changed"):
        hits.count()
