"""Spark's data source "patterdale", and functions of DataFrames. Every executor must be able to reach the index."""

import hashlib
import json
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame, functions, types
from pyspark.sql.datasource import (
    DataSource,
    DataSourceArrowWriter,
    DataSourceReader,
    DataSourceStreamArrowWriter,
    InputPartition,
    WriterCommitMessage,
)

from . import _native
from ._index import Index, unless_empty
from ._native import PatterdaleError
from ._values import Path, absolute, settings

if TYPE_CHECKING:
    from pyarrow import Array, DataType, RecordBatch

__all__ = ["PatterdaleSource", "with_matching_queries", "with_term_vectors"]

BATCH_ROWS = 2000
SAMPLE_ROWS = 1000
READ_OPTIONS = ["path", "query", "filters", "fields", "max_rows", "model", "controls"]
WRITE_OPTIONS = ["path", "id", "text", "fields", "positions", "stopwords", "shards", "duplicates", "properties"]
SPARK_OPTIONS = ["checkpointlocation", "queryname"]
PROPERTIES = {
    "id": "records.id",
    "text": "records.text",
    "fields": "FieldTags.process",
    "positions": "block.indexing",
    "stopwords": "stopwords.filename",
    "shards": "indexing.shards",
    "duplicates": "indexing.duplicates",
}
SIMPLE_TYPES = {
    bool: types.BooleanType(),
    int: types.LongType(),
    float: types.DoubleType(),
    str: types.StringType(),
}


def checked(options: Mapping[str, str], known: list[str]) -> dict[str, str]:
    if unknown := set(options) - {*known, *SPARK_OPTIONS}:
        raise PatterdaleError(f"unknown option '{min(unknown)}'; choose from {', '.join(known)}")
    if "path" not in options:
        raise PatterdaleError("give the index's path, as in .load(path) or .save(path)")
    return dict(options) | {"path": absolute(options["path"].removeprefix("file://"))}


def pairs(text: str) -> dict[str, str]:
    """`name=value;name=value`."""
    items = [item.partition("=") for item in text.split(";") if item.strip()]
    if not all(sign for _, sign, _ in items):
        raise PatterdaleError(f"write '{text}' as name=value;name=value")
    return {name.strip(): value for name, _, value in items}


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def type_of(name: str, values: list[Any]) -> types.DataType:
    if any(isinstance(value, list) for value in values):
        return types.ArrayType(type_of(name, [item for value in values for item in as_list(value)]))
    kinds = set(map(type, values))
    if kinds == {str} and name.endswith(("_dt", "_dts")):
        return types.TimestampType()
    return SIMPLE_TYPES[float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else str]


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def column(name: str, values: list[Any], kind: "DataType") -> "Array":
    """A value that the type cannot hold is an error, and is never rounded."""
    import pyarrow as pa

    def as_text(value: Any) -> str | None:
        return value if value is None or isinstance(value, str) else json.dumps(value)

    try:
        if pa.types.is_list(kind):
            lists = [None if value is None else list(map(as_text, as_list(value))) for value in values]
            return pa.array(lists, pa.list_(pa.string())).cast(kind)
        return pa.array(map(as_text, values), pa.string(), size=len(values)).cast(kind)
    except pa.ArrowException as cause:
        raise PatterdaleError(
            f"{name} has a value that is not {kind} ({cause}); give its type with .schema()"
        ) from None


class Reader(DataSourceReader):
    def __init__(self, options: dict[str, str], schema: types.StructType) -> None:
        self.path, self.schema = options["path"], schema
        self.wanted = {
            "query": options.get("query", "*:*"),
            "filters": [options["filters"]] if "filters" in options else [],
            "controls": settings(pairs(options.get("controls", "")), {"wmodel": options.get("model")}),
            "rows": int(options["max_rows"]) if "max_rows" in options else None,
        }
        now = Index(self.path)._now()
        now.select(self.wanted | {"rows": 0, "shard": 0})
        self.layout = now.layout()

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(shard) for shard in range(self.layout["shards"])]

    def read(self, partition: InputPartition) -> Iterator["RecordBatch"]:
        import pyarrow as pa
        from pyspark.sql.pandas.types import to_arrow_schema

        now, schema = Index(self.path)._now(), to_arrow_schema(self.schema, timezone="UTC")
        is_scored = self.wanted["query"] != "*:*"
        if now.layout()["shards"] != self.layout["shards"] or is_scored and now.layout() != self.layout:
            raise PatterdaleError("the index has changed, and its shards' results might not agree; load it again")
        docs, scores = now.select(self.wanted | {"shard": partition.value})
        for start in range(0, len(docs), BATCH_ROWS):
            own = {"docno": now.docnos(docs[start : start + BATCH_ROWS].tolist()).tolist()}
            own |= {"score": scores[start : start + BATCH_ROWS].tolist()} if is_scored else {}
            stored = json.loads(now.fields(own["docno"])) if set(schema.names) - set(own) else []
            values = (own.get(name) or [document.get(name) for document in stored] for name in schema.names)
            yield pa.record_batch(list(map(column, schema.names, values, schema.types)), schema=schema)


@dataclass
class Part(WriterCommitMessage):
    path: str | None


class Writer:
    """Each attempt of a task builds an index of its own. Only those that Spark accepts are committed, all at once."""

    def __init__(self, options: dict[str, str], schema: types.StructType, overwrite: bool) -> None:
        for field in schema:
            kind = field.dataType.elementType if isinstance(field.dataType, types.ArrayType) else field.dataType
            if not isinstance(kind, types.AtomicType) or isinstance(kind, types.BinaryType):
                raise PatterdaleError(f"the column {field.name} is {kind.simpleString()}; drop it, or cast it")
            if isinstance(kind, types.DateType | types.TimestampNTZType) and field.name.endswith(("_dt", "_dts")):
                raise PatterdaleError(f"the column {field.name} has no time zone; cast it to timestamp")
            is_written_as_text = isinstance(kind, types.DatetimeType | types.DecimalType)
            if is_written_as_text and "text" not in options and not field.name.endswith(("_dt", "_dts", "_d", "_ds")):
                raise PatterdaleError(
                    f"{field.name} would be indexed as words; name those columns with the option text"
                )
        self.path, self.overwrite = options["path"], overwrite
        self.properties = pairs(options.get("properties", "")) | {"trec.collection.class": "JsonFieldsCollection"}
        self.properties |= {name: options[option] for option, name in PROPERTIES.items() if option in options}
        columns = {name.lower() for name in schema.names}
        if unknown := [name for name in items(self.properties.get("records.text", "")) if name.lower() not in columns]:
            raise PatterdaleError(f"there is no column '{unknown[0]}'; choose from {', '.join(schema.names)}")
        if "stopwords" in options:
            self.properties["stopwords.filename"] = absolute(options["stopwords"])
        # A stream keeps its folder, and so clears what it left when it was killed.
        job = hashlib.sha256(options.get("checkpointlocation", uuid.uuid4().hex).encode()).hexdigest()[:16]
        self.staging = f"{self.path}/_staging-{job}"

    def write(self, iterator: Iterator["RecordBatch"]) -> Part:
        if (documents := unless_empty(row for batch in iterator for row in batch.to_pylist())) is None:
            return Part(None)
        path = f"{self.staging}/{uuid.uuid4().hex}"
        like = self.path if not self.overwrite and _native.exists(self.path) else None
        options = {"properties": self.properties, "mode": "create", "direct": True, "threads": 1, "like": like}
        _native.build(path, documents, None, options | {"is_whole": False})
        return Part(path)

    def commit(self, messages: list[WriterCommitMessage | None], batchId: int = 0) -> None:
        keeps_last = self.properties.get("indexing.duplicates") == "last"
        parts = [message.path for message in messages if isinstance(message, Part) and message.path]
        if self.properties.get("indexing.duplicates") == "first":
            parts, keeps_last = parts[::-1], True
        try:
            if parts:
                _native.adopt(self.path, parts, "overwrite" if self.overwrite else "append", keeps_last)
            elif self.overwrite and _native.exists(self.path):
                _native.delete(self.path, [], "*:*")
        finally:
            _native.discard(self.staging)

    def abort(self, messages: list[WriterCommitMessage | None], batchId: int = 0) -> None:
        _native.discard(self.staging)


class BatchWriter(Writer, DataSourceArrowWriter):
    pass


class StreamWriter(Writer, DataSourceStreamArrowWriter):
    """A micro-batch that is run again replaces its own documents."""


class PatterdaleSource(DataSource):
    @classmethod
    def name(cls) -> str:
        return "patterdale"

    def schema(self) -> types.StructType:
        options = checked(self.options, READ_OPTIONS)
        now = Index(options["path"])._now()
        count = now.layout()["documents"]
        docs = sorted({place * (count - 1) // (SAMPLE_ROWS - 1) for place in range(SAMPLE_ROWS if count else 0)})
        seen: dict[str, list[Any]] = {}
        for document in json.loads(now.fields(now.docnos(docs).tolist())):
            for name, value in document.items():
                seen.setdefault(name, []).append(value)
        kinds: dict[str, types.DataType] = {"docno": types.StringType()}
        kinds |= {"score": types.DoubleType()} if options.get("query", "*:*") != "*:*" else {}
        for name in [*now.field_names(), *now.layout()["stored"], *seen]:
            kinds.setdefault(name, type_of(name, seen.get(name, [])))
        wanted = items(options.get("fields", "")) or sorted(
            kinds, key=lambda name: (name not in ("docno", "score"), name)
        )
        if unknown := set(wanted) - set(kinds):
            raise PatterdaleError(f"no document stores '{min(unknown)}'; choose from {', '.join(kinds)}")
        return types.StructType([types.StructField(name, kinds[name]) for name in wanted])

    def reader(self, schema: types.StructType) -> Reader:
        return Reader(checked(self.options, READ_OPTIONS), schema)

    def writer(self, schema: types.StructType, overwrite: bool) -> BatchWriter:
        return BatchWriter(checked(self.options, WRITE_OPTIONS), schema, overwrite)

    def streamWriter(self, schema: types.StructType, overwrite: bool) -> StreamWriter:
        return StreamWriter(checked(self.options, WRITE_OPTIONS), schema, overwrite)


def with_term_vectors(frame: DataFrame, path: Path, *, num_features: int = 1 << 18, docno: str = "docno") -> DataFrame:
    """Adds `features`: each document's tf over df, as a sparse vector in the slots of MLlib's HashingTF."""
    from pyspark.ml.linalg import SparseVector, VectorUDT

    index = Index(path)

    def vector(name: object) -> SparseVector:
        return SparseVector(num_features, index._now().hashed_vector(str(name), num_features))

    return frame.withColumn("features", functions.udf(vector, VectorUDT(), useArrow=False)(frame[docno]))


def with_matching_queries(frame: DataFrame, path: Path) -> DataFrame:
    """Adds `queries`: the ids of the index's stored queries that each row matches. It works on streams too."""
    index = Index(path)

    def add(batches: Iterator["RecordBatch"]) -> Iterator["RecordBatch"]:
        import pyarrow as pa

        matcher = index._now().matcher()
        for batch in batches:
            yield batch.append_column(
                "queries", pa.array(matcher.matches(iter(batch.to_pylist())), pa.list_(pa.string()))
            )

    added = types.StructField("queries", types.ArrayType(types.StringType()))
    return frame.mapInArrow(add, types.StructType([*frame.schema.fields, added]))
