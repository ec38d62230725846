"""Columns of whole numbers that only tell rows apart."""

from collections.abc import Collection

import numpy as np

from unitless.kernels.block import Array
from unitless.names import named_like_counter, named_like_id
from unitless.tables.schema import Schema
from unitless.tables.source import Source

REASON = "it is named like an id, and nearly all its values differ"
_NEARLY_ALL = 0.9
_JUDGED_ROWS = 10_000


def named_like_identifiers(schema: Schema, exempt: Collection[str] = ()) -> list[int]:
    return [
        j
        for j, (name, kind) in enumerate(zip(schema.names, schema.kinds, strict=True))
        if schema.named and kind in ("integer", "float64", "float32") and name not in exempt
        if named_like_id(name) or named_like_counter(name)
    ]


def find_identifiers(source: Source, exempt: Collection[str]) -> list[str]:
    """Judged by name, and by the first rows."""
    schema, suspects = source.schema, named_like_identifiers(source.schema, exempt)
    if not suspects:
        return []
    head = source.head()
    return [
        schema.names[j] for j in suspects if _is_id(schema.names[j], head.values(j)[:_JUDGED_ROWS])
    ]


def _is_id(name: str, values: Array) -> bool:
    values = values[values == values]
    distinct = np.unique(values)
    if not (
        len(distinct) >= _NEARLY_ALL * len(values) > 0 and (distinct == np.floor(distinct)).all()
    ):
        return False
    # A sample of the rows, as in a training set, still fills a good part of 1, 2, 3, ….
    counts_rows = (
        len(values) >= 20 and np.median(np.diff(distinct)) == 1 and distinct[0] < len(values)
    )
    return named_like_id(name) or bool(counts_rows)
