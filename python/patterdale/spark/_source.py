"""The data source, as Spark sees it."""

from pyspark.sql import types
from pyspark.sql.datasource import DataSource

from ._options import FILTERS_FILE, READ_OPTIONS, WRITE_OPTIONS, checked
from ._reading import FilterRecorder, Reader
from ._schema import schema_of
from ._writing import BatchWriter, StreamWriter


class PatterdaleSource(DataSource):
    @classmethod
    def name(cls) -> str:
        return "patterdale"

    def schema(self) -> types.StructType:
        return schema_of(checked(self.options, READ_OPTIONS))

    def reader(self, schema: types.StructType) -> Reader:
        kind = FilterRecorder if FILTERS_FILE in self.options else Reader
        return kind(checked(self.options, READ_OPTIONS), schema)

    def writer(self, schema: types.StructType, overwrite: bool) -> BatchWriter:
        return BatchWriter(checked(self.options, WRITE_OPTIONS), schema, overwrite)

    def streamWriter(self, schema: types.StructType, overwrite: bool) -> StreamWriter:
        return StreamWriter(checked(self.options, WRITE_OPTIONS), schema, overwrite)
