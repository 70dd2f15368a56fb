"""Tables of pandas, polars, Arrow and DuckDB, behind one adapter."""

from .adapter import Table, as_table

__all__ = ["Table", "as_table"]
