"""Writing batches and streams."""

import contextlib
import hashlib
import os
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pyspark import TaskContext
from pyspark.sql import types
from pyspark.sql.datasource import DataSourceArrowWriter, DataSourceStreamArrowWriter, WriterCommitMessage

from .. import _native
from .._index import Index, unless_empty
from .._native import PatterdaleError
from .._values import absolute
from ._cells import check_finite, documents_of
from ._options import items, pairs
from ._types import declaration, is_solr_name

if TYPE_CHECKING:
    from pyarrow import RecordBatch

PROPERTIES = {
    "id": "records.id",
    "text": "records.text",
    "fields": "FieldTags.process",
    "positions": "block.indexing",
    "stopwords": "stopwords.filename",
    "shards": "indexing.shards",
    "duplicates": "indexing.duplicates",
}


@dataclass
class Part(WriterCommitMessage):
    staging: str
    path: str | None


def staging_folder(index: str, job: str) -> str:
    folder = os.path.dirname(index) if index.endswith((".manifest", ".properties")) else index.rstrip("/")
    return f"{folder}/_staging-{hashlib.sha256(job.encode()).hexdigest()[:16]}"


class Writer:
    """Each attempt of a task builds an index of its own. Only those that Spark accepts are committed, all at once."""

    def __init__(self, options: dict[str, str], schema: types.StructType, overwrite: bool) -> None:
        self.path = options["path"]
        self.overwrite = overwrite
        self.columns = [declaration(field) for field in schema]
        if len(set(schema.names)) < len(schema.names):
            raise PatterdaleError(f"two of the columns {', '.join(schema.names)} have one name; rename one")
        if _native.exists(self.path):
            self.check_fits()
        self.properties = pairs(options.get("properties", "")) | {"trec.collection.class": "JsonFieldsCollection"}
        self.properties |= {name: options[option] for option, name in PROPERTIES.items() if option in options}
        columns = {name.lower() for name in schema.names}
        if unknown := [name for name in items(self.properties.get("records.text", "")) if name.lower() not in columns]:
            raise PatterdaleError(f"there is no column '{unknown[0]}'; choose from {', '.join(schema.names)}")
        if "stopwords" in options:
            self.properties["stopwords.filename"] = absolute(options["stopwords"])
        self.staging = staging_folder(self.path, options.get("checkpointlocation", uuid.uuid4().hex))

    def check_fits(self) -> None:
        """Fails before any task starts if the index cannot take the columns."""
        reading = Index(self.path)._now().reading()
        if self.overwrite and reading["unique_key"] is not None:
            raise PatterdaleError("overwriting a collection would lose its schema; delete its documents, and append")
        for name in (column["name"] for column in self.columns):
            if reading["is_schemaless"] and not is_solr_name(name):
                raise PatterdaleError(f"a field's name has only letters, digits, _, . and -; rename '{name}'")
        if not self.overwrite:
            _native.fields_for_columns(self.path, self.columns)

    def task_staging(self) -> str:
        return self.staging

    def documents(self, batches: Iterator["RecordBatch"], like: str | None) -> Iterator[dict[str, Any]]:
        fields = _native.fields_for_columns(like, self.columns)
        in_order = {column["name"]: fields[column["name"]] for column in self.columns}
        for batch in batches:
            check_finite(batch)
            yield from documents_of(batch, in_order)

    def write(self, iterator: Iterator["RecordBatch"]) -> Part:
        staging = self.task_staging()
        like = self.path if not self.overwrite and _native.exists(self.path) else None
        if (documents := unless_empty(self.documents(iterator, like))) is None:
            return Part(staging, None)
        path = f"{staging}/{uuid.uuid4().hex}"
        # A new index is for finding records, so codes and long numbers must be in it.
        properties = self.properties if like else {"tokens.keep.all": "true"} | self.properties
        options = {"properties": properties, "mode": "create", "direct": True, "threads": 1, "like": like}
        try:
            _native.build(path, documents, None, options | {"is_whole": False, "columns": self.columns})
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
