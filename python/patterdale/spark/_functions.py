"""Functions that make DataFrames, or add to them."""

import pathlib
import tempfile
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pyspark.sql import Column, DataFrame, SparkSession, functions, types

from .. import _native
from .._index import Index
from .._values import Path, absolute
from ._cells import documents_of
from ._options import FILTERS_FILE, VALUE_TESTS, path_of
from ._types import Facts, declaration, is_solr_name, is_supported

if TYPE_CHECKING:
    from pyarrow import RecordBatch

PUSHDOWN = "spark.sql.python.filterPushdown.enabled"
UNTYPED: Facts = {"kind": None, "column_types": set()}
# Threads share the settings of their SparkSession.
_setting_pushdown = threading.Lock()


def read_where(spark: SparkSession, condition: Column | str, path: Path | None = None, **options: Any) -> DataFrame:
    """The rows of `spark.read.format("patterdale").options(…).load(path).where(condition)`, found by the index's keys.

    Spark keeps one reader for all the queries of a loaded DataFrame, with the filters of whichever it planned last,
    and so loses rows. Here one load only learns the filters, and a second is given them for good.
    """
    if path is not None:
        options["path"] = absolute(path)
    with tempfile.TemporaryDirectory() as folder:
        tests = pathlib.Path(folder, "tests.json")
        tests.write_text("[]")
        trial = spark.read.format("patterdale").options(**options).option(FILTERS_FILE, str(tests)).load()
        with _setting_pushdown:
            before = spark.conf.get(PUSHDOWN) or "false"
            spark.conf.set(PUSHDOWN, "true")
            try:
                # This plans the query, and runs nothing.
                trial.where(condition).inputFiles()
            finally:
                spark.conf.set(PUSHDOWN, before)
        options[VALUE_TESTS] = tests.read_text()
    return spark.read.format("patterdale").schema(trial.schema).options(**options).load().where(condition)


def index_at(path: Path | None, zkhost: str | None, collection: str | None) -> Index:
    return Index(path_of(None if path is None else absolute(path), zkhost, collection))


def with_term_vectors(
    frame: DataFrame,
    path: Path | None = None,
    *,
    field: str | None = None,
    num_features: int = 1 << 18,
    docno: str = "docno",
    zkhost: str | None = None,
    collection: str | None = None,
) -> DataFrame:
    """Adds `features`: tf over df for all the text or one field, as a sparse vector in MLlib's HashingTF's slots."""
    from pyspark.ml.linalg import SparseVector, VectorUDT

    index = index_at(path, zkhost, collection)
    # A wrong field is refused now, and not in every task.
    _native.TermHasher(index._now(), field, num_features)
    # Each task fills its own copy.
    hashers: list[_native.TermHasher] = []

    def vector(name: object) -> SparseVector:
        if not hashers:
            hashers.append(_native.TermHasher(index._now(), field, num_features))
        return SparseVector(num_features, hashers[0].vector(str(name)))

    return frame.withColumn("features", functions.udf(vector, VectorUDT(), useArrow=False)(frame[docno]))


def with_matching_queries(
    frame: DataFrame, path: Path | None = None, *, zkhost: str | None = None, collection: str | None = None
) -> DataFrame:
    """Adds `queries`: the ids of the index's stored queries that each row matches. It works on streams too."""
    index = index_at(path, zkhost, collection)
    reading = index._now().reading()
    matched = list(frame.schema)
    # A collection passes over the columns that it could not take.
    if reading["is_schemaless"]:
        matched = [field for field in matched if is_supported(field) and is_solr_name(field.name)]
    elif reading["unique_key"] is not None:
        matched = [field for field in matched if index._now().declares(field.name)]
    names = [field.name for field in matched]
    columns = [declaration(field) for field in matched if is_supported(field)]

    def add(batches: Iterator["RecordBatch"]) -> Iterator["RecordBatch"]:
        import pyarrow as pa

        matcher = index._now().matcher(columns)
        facts = _native.fields_for_columns(index.path, columns)
        fields = {name: facts.get(name, UNTYPED) for name in names}
        for batch in batches:
            matches = matcher.matches(documents_of(batch, fields))
            yield batch.append_column("queries", pa.array(matches, pa.list_(pa.string())))

    added = types.StructField("queries", types.ArrayType(types.StringType()))
    return frame.mapInArrow(add, types.StructType([*frame.schema.fields, added]))
