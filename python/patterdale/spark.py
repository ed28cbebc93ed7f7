"""Spark's data source "patterdale", and functions of DataFrames. Every executor must be able to reach the index."""

import contextlib
import hashlib
import json
import os
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pyspark import TaskContext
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
# The columns of stored fields whose own names are taken.
RENAMED = {"stored_docno": "docno", "stored_score": "score"}


def checked(options: Mapping[str, str], known: list[str]) -> dict[str, str]:
    if unknown := set(options) - {*known, *SPARK_OPTIONS}:
        raise PatterdaleError(f"unknown option '{min(unknown)}'; choose from {', '.join(known)}")
    if "path" not in options:
        raise PatterdaleError("give the index's path, as in .load(path) or .save(path)")
    return dict(options) | {"path": absolute(options["path"])}


def pairs(text: str) -> dict[str, str]:
    """`name=value;name=value`."""
    items = [item.partition("=") for item in text.split(";") if item.strip()]
    if not all(sign for _, sign, _ in items):
        raise PatterdaleError(f"write '{text}' as name=value;name=value")
    return {name.strip(): value for name, _, value in items}


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def type_of(name: str, has: Mapping[str, bool]) -> types.DataType:
    """The type that holds all the kinds of value that a field has."""
    kinds = {kind for kind in ("boolean", "whole", "fraction", "text") if has.get(kind)}
    item: types.DataType = types.StringType()
    if kinds == {"text"} and name.endswith(("_dt", "_dts")):
        item = types.TimestampType()
    elif kinds == {"boolean"}:
        item = types.BooleanType()
    elif kinds == {"whole"}:
        item = types.LongType()
    elif kinds in ({"fraction"}, {"whole", "fraction"}) and not has["large"]:
        item = types.DoubleType()
    return types.ArrayType(item) if has.get("list") else item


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


def value_of(name: str, document: Mapping[str, Any]) -> Any:
    return document.get(name, document.get(RENAMED[name]) if name in RENAMED else None)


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
        self.fingerprint = now.fingerprint()

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(shard) for shard in range(self.layout["shards"])]

    def read(self, partition: InputPartition) -> Iterator["RecordBatch"]:
        import pyarrow as pa
        from pyspark.sql.pandas.types import to_arrow_schema

        now, schema = Index(self.path)._now(), to_arrow_schema(self.schema, timezone="UTC")
        is_scored = self.wanted["query"] != "*:*"
        needs_one_commit = is_scored or self.wanted["rows"] is not None
        has_changed = now.fingerprint() != self.fingerprint
        if now.layout()["shards"] != self.layout["shards"] or needs_one_commit and has_changed:
            raise PatterdaleError("the index has changed, and its shards' results might not agree; load it again")
        docs, scores = now.select(self.wanted | {"shard": partition.value})
        for start in range(0, len(docs), BATCH_ROWS):
            own = {"docno": now.docnos(docs[start : start + BATCH_ROWS].tolist()).tolist()}
            own |= {"score": scores[start : start + BATCH_ROWS].tolist()} if is_scored else {}
            stored = json.loads(now.fields(own["docno"])) if set(schema.names) - set(own) else []
            values = (own.get(name) or [value_of(name, document) for document in stored] for name in schema.names)
            yield pa.record_batch(list(map(column, schema.names, values, schema.types)), schema=schema)


@dataclass
class Part(WriterCommitMessage):
    staging: str
    path: str | None


def staging_folder(index: str, job: str) -> str:
    return f"{index.rstrip('/')}/_staging-{hashlib.sha256(job.encode()).hexdigest()[:16]}"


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
        self.staging = staging_folder(self.path, options.get("checkpointlocation", uuid.uuid4().hex))

    def task_staging(self) -> str:
        return self.staging

    def write(self, iterator: Iterator["RecordBatch"]) -> Part:
        staging = self.task_staging()
        if (documents := unless_empty(row for batch in iterator for row in batch.to_pylist())) is None:
            return Part(staging, None)
        path = f"{staging}/{uuid.uuid4().hex}"
        like = self.path if not self.overwrite and _native.exists(self.path) else None
        # A new index is for finding records, so codes and long numbers must be in it.
        properties = self.properties if like else {"tokens.keep.all": "true"} | self.properties
        options = {"properties": properties, "mode": "create", "direct": True, "threads": 1, "like": like}
        try:
            _native.build(path, documents, None, options | {"is_whole": False})
        except BaseException:
            # If no task of a stream succeeds, the driver is not told of this folder.
            _native.discard(path)
            with contextlib.suppress(OSError):
                os.rmdir(staging)
            raise
        return Part(staging, path)

    def clear(self, messages: list[WriterCommitMessage | None]) -> None:
        for staging in {self.staging, *(message.staging for message in messages if isinstance(message, Part))}:
            _native.discard(staging)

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
            self.clear(messages)

    def abort(self, messages: list[WriterCommitMessage | None], batchId: int = 0) -> None:
        self.clear(messages)


class BatchWriter(Writer, DataSourceArrowWriter):
    pass


class StreamWriter(Writer, DataSourceStreamArrowWriter):
    """A micro-batch that is run again replaces its own documents.

    A stream keeps its staging folder when it restarts, and so clears what it left when it was killed.
    """

    def __init__(self, options: dict[str, str], schema: types.StructType, overwrite: bool) -> None:
        super().__init__(options, schema, overwrite)
        # Where one micro-batch ends and the next starts is chance, so it must not decide what a repeated id does.
        self.properties.setdefault("indexing.duplicates", "last")
        self.knows_checkpoint = "checkpointlocation" in options

    def task_staging(self) -> str:
        """Spark makes another writer to commit, and tells neither of a checkpoint that the session's settings give."""
        context = TaskContext.get()
        query = context.getLocalProperty("sql.streaming.queryId") if context else None
        return staging_folder(self.path, query) if query and not self.knows_checkpoint else self.staging


class PatterdaleSource(DataSource):
    @classmethod
    def name(cls) -> str:
        return "patterdale"

    def schema(self) -> types.StructType:
        options = checked(self.options, READ_OPTIONS)
        now = Index(options["path"])._now()
        wanted = items(options.get("fields", ""))
        kinds: dict[str, types.DataType] = {"docno": types.StringType()}
        if options.get("query", "*:*") != "*:*":
            kinds["score"] = types.DoubleType()
        if not wanted or set(wanted) - set(kinds):
            found = now.field_kinds()
            for name, has in found.items():
                if name not in kinds:
                    kinds[name] = type_of(name, has)
                elif name == "score" or has["other_docno"]:
                    kinds.setdefault(f"stored_{name}", type_of(name, has))
            for name in [*now.field_names(), *now.layout()["stored"]]:
                kinds.setdefault(name, types.StringType())
        wanted = wanted or sorted(kinds, key=lambda name: (name not in ("docno", "score"), name))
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
