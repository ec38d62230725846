"""Tables in files: reading them as people save them, and writing them back.

A file becomes a `Part` (`delimited`, `workbook`, `binary`), whose header `layout` finds. A `census`
of its cells gives each column a reading (`readings`, `cells`), and `Table` streams the result.
"""

from unitless.files.options import Kind, ReadOptions
from unitless.files.table import Table, open_table, open_values, read_table
from unitless.files.writer import is_parquet, refuse_overwriting, write_table

__all__ = [
    "Kind",
    "ReadOptions",
    "Table",
    "is_parquet",
    "open_table",
    "open_values",
    "read_table",
    "refuse_overwriting",
    "write_table",
]
