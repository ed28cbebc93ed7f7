"""The data source, on two real executors."""

import datetime
import json
import os
import random
import runpy
import subprocess
import sys
import urllib.request
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyspark
import pytest
from conftest import STOPWORDS, command
from pyspark.ml.clustering import KMeans
from pyspark.ml.feature import HashingTF
from pyspark.sql import SparkSession, datasource, functions, types
from pyspark.sql.pandas.types import to_arrow_schema

from patterdale import Index, PatterdaleError, _native
from patterdale.spark import PatterdaleSource, read_where, with_matching_queries, with_term_vectors
from patterdale.spark._options import FILTERS_FILE, VALUE_TESTS
from patterdale.spark._writing import staging_folder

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


def moment(*parts):
    return datetime.datetime(*parts, tzinfo=datetime.UTC)


# For each column, its type and some awkward values, in order.
AWKWARD = {
    "tiny": (types.ByteType(), [-128, 0, 127]),
    "small": (types.ShortType(), [-32768, 1, 32767]),
    "whole": (types.IntegerType(), [-(2**31), 0, 7, 2**31 - 1]),
    "large": (types.LongType(), [-(2**63), 2**53, 2**53 + 1, 2**63 - 1]),
    "single": (types.FloatType(), [float(np.float32(value)) for value in (-3.4e38, 1e-45, 0.1, 0.10000001, 2**24)]),
    "real": (types.DoubleType(), [-1.7976931348623157e308, -0.0, 5e-324, 0.1, 0.30000000000000004, 1.0, 1e22]),
    "price": (types.DecimalType(15, 8), [Decimal("-9999999.99999999"), Decimal("1e-8"), Decimal(100)]),
    "vast": (
        types.DecimalType(38, 18),
        [Decimal(0), Decimal(f"{'9' * 20}.{'9' * 17}8"), Decimal(f"{'9' * 20}.{'9' * 18}")],
    ),
    "flag": (types.BooleanType(), [False, True]),
    "day": (types.DateType(), [datetime.date(1, 1, 1), datetime.date(1969, 12, 31), datetime.date(2024, 2, 29)]),
    "seen": (
        types.TimestampType(),
        [moment(1969, 12, 31, 23, 59, 59, 999999), moment(2001, 2, 3), moment(2001, 2, 3, 0, 0, 0, 1)],
    ),
    "seen_dt": (
        types.TimestampType(),
        [moment(1800, 1, 1), moment(2001, 2, 3, 4, 5, 6, 7), moment(2001, 2, 3, 4, 5, 6, 8000)],
    ),
    "local": (types.TimestampNTZType(), [datetime.datetime(2001, 2, 3), datetime.datetime(2001, 2, 3, 0, 0, 0, 500)]),
    "words": (types.StringType(), [" ", "007", "Red fish", "red", "true"]),
    "code_s": (types.StringType(), ['"', "*", "A", "NOW", "a", "a\0", "a OR b", "a\\", "ab", "é", "\U0010ffff"]),
    "user_id": (types.StringType(), ["1", "1.0", "u 1", "x" * 40_000]),
    "count_l": (types.IntegerType(), [-1, 5]),
}


def awkward_table(with_arrays):
    chance = random.Random(4)
    columns = {"id": (types.StringType(), [f"d{number}" for number in range(120)])}
    for name, (kind, values) in AWKWARD.items():
        columns[name] = (kind, chance.choices([*values, None], k=120))
        if with_arrays and "_" not in name:
            columns[f"{name}_list"] = (types.ArrayType(kind), chance.choices([values, values[:1], None], k=120))
    columns["nothing"] = (types.DecimalType(5, 2), [None] * 120)
    schema = types.StructType([types.StructField(name, kind) for name, (kind, _) in columns.items()])
    return schema, pa.table([values for _, values in columns.values()], schema=to_arrow_schema(schema, timezone="UTC"))


def source(**options):
    """The data source without Spark, for tests that ask it many things."""
    return PatterdaleSource({name: str(value) for name, value in options.items()})


def write_directly(path, schema, table, **options):
    writer = source(path=path, **options).writer(schema, overwrite=False)
    writer.commit([writer.write(iter(table.to_batches()))])


def append(path, **columns):
    """One row. Each column is a type and a value."""
    schema = types.StructType([types.StructField(name, kind) for name, (kind, _) in columns.items()])
    table = pa.table([[value] for _, value in columns.values()], schema=to_arrow_schema(schema, timezone="UTC"))
    write_directly(path, schema, table)


def read_directly(path, **options):
    own = source(path=path, **options)
    reader = own.reader(own.schema())
    return [row for part in reader.partitions() for batch in reader.read(part) for row in batch.to_pylist()]


def new_collection(folder, name, *options):
    command("collection", "--create", name, "-I", folder, *options)
    return folder / "collections" / name


@pytest.fixture(params=["index", "collection"])
def empty_place(request, tmp_path):
    return new_collection(tmp_path, "things") if request.param == "collection" else tmp_path / "things"


def test_columns_come_back_as_they_went_in(spark, empty_place, monkeypatch):
    schema, table = awkward_table(with_arrays=True)
    spark.conf.set("spark.sql.session.timeZone", "Asia/Kathmandu")
    try:
        save(spark.createDataFrame(table, schema), empty_place)
        found = load(spark, empty_place).select(schema.names)
        assert found.schema == schema
        rows = {row["id"]: row for row in found.toArrow().to_pylist()}
    finally:
        spark.conf.unset("spark.sql.session.timeZone")
    assert rows == {row["id"]: row for row in table.to_pylist()}
    monkeypatch.delattr(_native.Snapshot, "field_kinds")
    assert set(source(path=empty_place).schema().names) == {"docno", *schema.names}


def test_what_no_field_holds_is_refused_or_null(empty_place):
    name = (types.StringType(), "a")
    for value in [float("nan"), float("inf")]:
        with pytest.raises(PatterdaleError, match="size has NaN or an infinity"):
            append(empty_place, id=name, size=(types.DoubleType(), value))
        with pytest.raises(PatterdaleError, match="sizes has NaN or an infinity"):
            append(empty_place, id=name, sizes=(types.ArrayType(types.FloatType()), [1, value]))
    numbers = types.ArrayType(types.LongType())
    append(empty_place, id=name, none=(numbers, []), gaps=(numbers, [1, None]), blank=(types.StringType(), ""))
    blank = None if "collections" in empty_place.parts else ""
    assert read_directly(empty_place) == [{"docno": "a", "id": "a", "none": None, "gaps": [1], "blank": blank}]


def test_a_column_widens_and_an_older_index_takes_appends(tmp_path):
    append(tmp_path / "new", id=(types.LongType(), 1), size=(types.IntegerType(), 1), count=(types.ByteType(), 1))
    append(tmp_path / "new", id=(types.LongType(), 2), size=(types.DoubleType(), 1.5), count=(types.LongType(), 2**60))
    assert source(path=tmp_path / "new").schema().simpleString() == (
        "struct<docno:string,count:bigint,id:bigint,size:double>"
    )
    older = [{"id": "a", "size": 1.5, "day": "soon"}]
    Index.build(tmp_path / "old", older, text="day", properties={"trec.collection.class": "JsonFieldsCollection"})
    when = moment(2001, 2, 3, 4, 5, 6, 7)
    day = (types.DateType(), datetime.date(2001, 2, 3))
    append(
        tmp_path / "old",
        id=(types.LongType(), 2),
        size=(types.IntegerType(), 2),
        day=day,
        seen=(types.TimestampType(), when),
    )
    assert read_directly(tmp_path / "old") == [
        {"docno": "a", "id": "a", "size": 1.5, "day": "soon", "seen": None},
        {"docno": "2", "id": "2", "size": 2.0, "day": "2001-02-03", "seen": when},
    ]


def random_filter(chance):
    """A filter, and whether a row passes it in SQL."""
    name = chance.choice([*AWKWARD, "docno", "id"])
    values = AWKWARD[name][1] if name in AWKWARD else ["d1", "d17", "d 1", "D1"]
    value = chance.choice(values)
    some = tuple(chance.sample(values, 2))
    column = (name,)
    choices = [
        (datasource.EqualTo(column, value), lambda own: own == value),
        (datasource.In(column, some), lambda own: own in some),
        (datasource.GreaterThan(column, value), lambda own: own > value),
        (datasource.GreaterThanOrEqual(column, value), lambda own: own >= value),
        (datasource.LessThan(column, value), lambda own: own < value),
        (datasource.LessThanOrEqual(column, value), lambda own: own <= value),
        (datasource.IsNull(column), lambda own: own is None),
        (datasource.IsNotNull(column), lambda own: own is not None),
        (datasource.EqualNullSafe(column, value), lambda own: own == value),
    ]
    if isinstance(value, str):
        choices += 2 * [(datasource.StringStartsWith(column, value[:1]), lambda own: own.startswith(value[:1]))]
    wanted, holds = chance.choice(choices)
    takes_null = isinstance(wanted, datasource.IsNull | datasource.IsNotNull | datasource.EqualNullSafe)
    is_negated = chance.random() < 0.3

    def passes(row):
        return (takes_null or row[name] is not None) and holds(row[name]) != is_negated

    return datasource.Not(wanted) if is_negated else wanted, passes


def test_pushed_filters_never_hold_back_a_row_that_passes(empty_place, tmp_path):
    write_directly(empty_place, *awkward_table(with_arrays=False))
    rows = read_directly(empty_place)
    recorder = source(path=empty_place, **{FILTERS_FILE: tmp_path / "tests"})
    recorder = recorder.reader(recorder.schema())

    def candidates(filters):
        recorder.pushFilters(filters)
        tests = {VALUE_TESTS: (tmp_path / "tests").read_text()}
        return {row["docno"] for row in read_directly(empty_place, fields="docno", **tests)}

    chance = random.Random(7)
    for _ in range(400):
        filters, checks = zip(*(random_filter(chance) for _ in range(chance.randint(1, 2))), strict=True)
        assert candidates(filters) >= {row["docno"] for row in rows if all(check(row) for check in checks)}, filters
    # They do narrow it, too.
    for name in ["whole", "single", "real", "price", "flag", "day", "seen_dt", "code_s", "count_l", "docno"]:
        value = next(row[name] for row in rows if row[name] is not None)
        assert candidates([datasource.EqualTo((name,), value)]) == {row["docno"] for row in rows if row[name] == value}


def test_pushdown_gives_the_rows_that_spark_would(spark, tmp_path):
    write_directly(tmp_path, *awkward_table(with_arrays=False), shards=2)
    chance = random.Random(2)

    def random_condition(name):
        kind, values = AWKWARD[name]
        column = functions.col(name)
        low, high = (functions.lit(values[place]).cast(kind) for place in sorted(chance.sample(range(len(values)), 2)))
        choices = [
            column.between(low, high),
            column != low,
            column.isin(low, high),
            column > low,
            ~column.isin(high, None) | column.isNull(),
        ]
        return chance.choice(choices)

    groups = [("single", "seen"), ("price", "code_s"), ("day", "large"), ("flag", "real")]
    conditions = [random_condition(first) & random_condition(second) for first, second in groups]
    conditions.append(functions.expr("local > TIMESTAMP_NTZ '2001-02-03' AND code_s LIKE 'a%' AND tiny IS NOT NULL"))
    verdicts = load(spark, tmp_path).select("docno", functions.array(*conditions)).collect()
    for place, condition in enumerate(conditions):
        expected = {docno for docno, passes in verdicts if passes[place]}
        assert (
            expected
            and {row.docno for row in read_where(spark, condition, tmp_path).select("docno").collect()} == expected
        )

    # Spark would lose rows here if the reader took each query's filters.
    spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    try:
        best = read_where(spark, "flag", tmp_path, max_rows=50, fields="docno,flag,tiny")
        first = read_directly(tmp_path, max_rows=50)
        assert best.where("tiny = 0").count() == sum(bool(row["flag"]) and row["tiny"] == 0 for row in first)
        assert best.count() == sum(bool(row["flag"]) for row in first)
    finally:
        spark.conf.unset("spark.sql.python.filterPushdown.enabled")


def test_pushdown_leaves_other_rows_unread(spark, tmp_path):
    append(tmp_path, id=(types.StringType(), "a"), year_i=(types.IntegerType(), 1960), size=(types.LongType(), 1))
    Index(tmp_path).add([{"id": "b", "year_i": 1970, "size": "huge"}])
    with pytest.raises(PatterdaleError, match="size has a value that is not int64"):
        read_directly(tmp_path)
    assert [row.size for row in read_where(spark, "year_i < 1965", tmp_path).collect()] == [1]


STRICT = """<schema name="strict" version="1.6"><uniqueKey>sku</uniqueKey>
<fieldType name="string" class="solr.StrField"/><fieldType name="pint" class="solr.IntPointField"/>
<field name="sku" type="string"/><field name="stock" type="pint"/><field name="made" type="string"/>
<dynamicField name="*_note" type="string" indexed="false"/></schema>"""


def test_a_strict_collection_gives_its_own_columns_and_takes_no_others(spark, tmp_path):
    (tmp_path / "schema.xml").write_text(STRICT)
    path = new_collection(tmp_path / "index", "parts", "--solr-home-dir", tmp_path)
    place = {"zkhost": tmp_path / "index", "collection": "parts"}
    assert source(**place).schema().simpleString() == "struct<docno:string,made:string,sku:string,stock:int>"
    Index(path).add([{"sku": "a 1", "stock": 3, "old_note": "x"}])
    append(path, sku=(types.StringType(), "b"), stock=(types.ByteType(), 4))
    assert read_directly(path) == [
        {"docno": "a%201", "sku": "a 1", "stock": 3, "made": None, "old_note": "x"},
        {"docno": "b", "sku": "b", "stock": 4, "made": None, "old_note": None},
    ]
    with pytest.raises(PatterdaleError, match="schema has no field colour"):
        append(path, sku=(types.StringType(), "c"), colour=(types.StringType(), None))
    frame = spark.createDataFrame([("c", 0, "red"), ("d", 9, "red")], "sku string, stock int, colour string")
    with pytest.raises(PatterdaleError, match="would lose its schema"):
        source(**place).writer(frame.schema, overwrite=True)
    Index(path).store_queries({"sold-out": "stock:0"})
    assert [row.queries for row in with_matching_queries(frame.coalesce(1), path).collect()] == [["sold-out"], []]


def test_the_four_jobs_run_against_a_server(spark, tmp_path):
    path = new_collection(tmp_path / "index", "posts")
    words = [Path(sys.executable).parent / "patterdale", "serve", "--writable", "--port", "0", "-I", tmp_path / "index"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split("/")[2]

            def ask(request, body=None):
                url = f"http://{address}/solr/posts/{request}"
                request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
                    return json.load(reply)

            # This one is acknowledged, and not committed, when the stream starts.
            ask("update", b'[{"id": "early", "title_t": "hello", "mood": "glad"}]')
            jobs = runpy.run_path(Path(__file__).parents[1] / "examples/spark_jobs.py")
            results = jobs["run"](spark, address, "posts", tmp_path)
            assert ask("select?q=*:*")["response"]["numFound"] == 201
            assert ask("select?q=likes:7")["response"]["docs"][0]["id"] == "post 7"
            assert {tuple(row.values()) for row in results["counts"].toArrow().to_pylist()} == {
                ("sailing", 50, moment(2024, 5, 1, 12, 18, 0, 198)),
                ("baking", 50, moment(2024, 5, 1, 12, 19, 0, 199)),
            }
            clusters = results["clusters"].collect()
            assert sorted((row.prediction, row["count"]) for row in clusters) == [(0, 100), (1, 100)]
            expected = ask("select?q=text_t:boat&fq=likes:[180+TO+*]&rows=20")["response"]["docs"]
            assert expected and {row.id for row in results["alerts"].collect()} == {post["id"] for post in expected}
            ask("update?commit=true", b'[{"id": "late", "likes": 1000}]')
        finally:
            server.terminate()
    rows = {row["id"]: row for row in read_directly(path, rows=10)}
    assert (rows["early"]["title_t"], rows["early"]["mood"], rows["late"]["likes"]) == ("hello", ["glad"], 1000)
    hasher = _native.TermHasher(Index(path)._now(), "title_t", 1024)
    assert (hasher.vector("early"), hasher.vector("post%207")) == (
        {HashingTF(numFeatures=1024).indexOf("hello"): 1},
        {},
    )
    with pytest.raises(PatterdaleError, match="no document has terms of a field titel"):
        with_term_vectors(results["alerts"], path, field="titel")
