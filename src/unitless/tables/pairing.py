"""Checks that X, y and the weights list the same rows in the same order.

Rows are paired by position. pandas also labels them, and when two arguments have the same labels in
another order, pairing by position and pairing by label are both plausible, so the call is refused.
"""

import sys
from collections.abc import Mapping
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np

from unitless.errors import DataError
from unitless.lazy import nw

_MODULUS = 2**64


class IndexDigest(NamedTuple):
    """A mergeable checksum of row labels with hashes hᵢ, modulo 2⁶⁴."""

    rows: int
    content: int  # Σ hᵢ, which ignores their order
    order: int  # Σ i·hᵢ, which doesn't

    @classmethod
    def of(cls, index: Any) -> "IndexDigest":
        hashes = nw.dependencies.get_pandas().util.hash_pandas_object(index).to_numpy()
        positions = np.arange(len(hashes), dtype=np.uint64)
        return cls(len(hashes), int(hashes.sum()), int((hashes * positions).sum()))

    def merge(self, later: "IndexDigest") -> "IndexDigest":
        return IndexDigest(
            self.rows + later.rows,
            (self.content + later.content) % _MODULUS,
            (self.order + later.order + self.rows * later.content) % _MODULUS,
        )


def has_index(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return bool(pandas and isinstance(data, (pandas.DataFrame, pandas.Series)))


def require_same_order(arguments: Mapping[str, Any]) -> None:
    """Refuse pandas objects, given by name, that have the same labels in another order."""
    indexes = {name: data.index for name, data in arguments.items() if has_index(data)}
    if not all(one.equals(other) for one, other in pairwise(indexes.values())):
        compare_digests({name: IndexDigest.of(index) for name, index in indexes.items()})


def compare_digests(digests: Mapping[str, IndexDigest]) -> None:
    for (first, one), (second, other) in combinations(digests.items(), 2):
        if (one.rows, one.content) == (other.rows, other.content) and one.order != other.order:
            raise DataError(
                f"{second} has the index labels of {first} in another order, so it isn't clear "
                f"which rows belong together. To pair them by label, pass "
                f"{second}.loc[{first}.index]. To pair them by position, pass {second}.to_numpy()."
            )


def require_same_length(rows: int, what: str, count: int) -> None:
    if count != rows:
        raise DataError(f"X has {rows:,} rows but {what} has {count:,}. Give one for each row.")
