"""Reading an index, a shard to a partition."""

import json
import pathlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from pyspark.sql import types
from pyspark.sql.datasource import DataSourceReader, Filter, InputPartition

from .. import _native
from .._index import Index
from .._native import PatterdaleError
from .._values import settings
from ._cells import column_of
from ._filters import tests_of
from ._options import FILTERS_FILE, VALUE_TESTS, pairs
from ._schema import RENAMED, own_columns

if TYPE_CHECKING:
    from pyarrow import RecordBatch

BATCH_ROWS = 2000


class Reader(DataSourceReader):
    """It takes no filters from Spark, which would go on using them for other queries of the same DataFrame."""

    def __init__(self, options: dict[str, str], schema: types.StructType) -> None:
        self.options = options
        self.schema = schema
        self.own = own_columns(options)
        self.wanted = {
            "query": options.get("query", "*:*"),
            "filters": [options["filters"]] if "filters" in options else [],
            "controls": settings(pairs(options.get("controls", "")), {"wmodel": options.get("model")}),
            "rows": int(options["max_rows"]) if "max_rows" in options else None,
        }
        now = Index(options["path"])._now()
        now.select(self.wanted | {"rows": 0, "shard": 0})
        self.shards = now.layout()["shards"]
        self.fingerprint = now.fingerprint()
        self.fields, _ = _native.stored_fields(now)

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(shard) for shard in range(self.shards)]

    def hits(self, now: _native.Snapshot, shard: int) -> tuple[NDArray[np.uint64], NDArray[np.float64]]:
        needs_one_commit = "score" in self.own or self.wanted["rows"] is not None
        has_changed = now.fingerprint() != self.fingerprint
        if now.layout()["shards"] != self.shards or needs_one_commit and has_changed:
            raise PatterdaleError("the index has changed, and its shards' results might not agree; load it again")
        tests: list[dict[str, Any]] = json.loads(self.options.get(VALUE_TESTS, "[]"))
        for test in tests:
            test["ranges"] = test["ranges"] and list(map(tuple, test["ranges"]))
        candidates = _native.candidates(now, shard, tests)
        if not needs_one_commit and not self.wanted["filters"]:
            return candidates, np.ones(len(candidates))
        # The best rows are chosen before a DataFrame's filter applies.
        docs, scores = now.select(self.wanted | {"shard": shard})
        is_kept = np.isin(docs, candidates)
        return docs[is_kept], scores[is_kept]

    def read(self, partition: InputPartition) -> Iterator["RecordBatch"]:
        import pyarrow as pa
        from pyspark.sql.pandas.types import to_arrow_schema

        now = Index(self.options["path"])._now()
        schema = to_arrow_schema(self.schema, timezone="UTC")
        docs, scores = self.hits(now, partition.value)
        stored = [name for name in schema.names if name not in self.own]
        fields = [name if name in self.fields else RENAMED.get(name, name) for name in stored]
        for start in range(0, len(docs), BATCH_ROWS):
            some = docs[start : start + BATCH_ROWS].tolist()
            cells = dict(zip(stored, _native.cells(now, some, fields), strict=True))
            if "docno" in schema.names:
                cells["docno"] = now.docnos(some).tolist()
            if "score" in self.own:
                cells["score"] = list(map(repr, scores[start : start + BATCH_ROWS].tolist()))
            columns = [column_of(field.name, cells[field.name], field.type) for field in schema]
            yield pa.record_batch(columns, schema=schema)


class FilterRecorder(Reader):
    """It is only planned, so that Spark will say which filters a condition comes to."""

    def pushFilters(self, filters: list[Filter]) -> list[Filter]:
        columns = {field.name: field.dataType for field in self.schema}
        fields = {name: facts for name, facts in self.fields.items() if name not in self.own}
        pathlib.Path(self.options[FILTERS_FILE]).write_text(json.dumps(tests_of(filters, columns, fields)))
        return filters
