"""Spark finds the format "patterdale" by this package's name."""

from patterdale.spark import PatterdaleSource as DefaultSource

__all__ = ["DefaultSource"]
