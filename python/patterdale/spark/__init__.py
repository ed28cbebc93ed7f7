"""Spark's data source "patterdale", and functions of DataFrames. Every executor must be able to reach the index."""

from ._functions import read_where, with_matching_queries, with_term_vectors
from ._source import PatterdaleSource

__all__ = ["PatterdaleSource", "read_where", "with_matching_queries", "with_term_vectors"]
