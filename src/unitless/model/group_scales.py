"""A centre and a scale for each group of rows, and applying them."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from unitless.caching import cached_property
from unitless.kernels.affine import extremes
from unitless.kernels.block import Array
from unitless.kernels.compiler import Floats, Integers
from unitless.kernels.groupwise import SCALE, rescale_groups
from unitless.kernels.threads import in_parallel
from unitless.model.records import Matrix
from unitless.scaling.scale import Scale
from unitless.scaling.transform import Met
from unitless.scaling.warping import Warping
from unitless.summaries.levels import Levels
from unitless.tables.cells import Label
from unitless.tables.table import Table


class GroupScales(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Each scaled column has a matrix with a row of centres and one of scales; with `clip`, also of
    lower and upper bounds. Its columns are the groups, and last the whole table."""

    column: str
    kind: Literal["number", "boolean", "date", "duration", "text"]
    names: tuple[Label, ...]  # None is the group of the rows that have no name
    numbers: dict[str, Matrix]

    def __post_init__(self) -> None:
        for each in self.numbers.values():
            shapes = ((2, len(self.names) + 1), (4, len(self.names) + 1))
            if each.values.shape not in shapes or not (each.values[SCALE] > 0).all():
                raise ValueError("each group needs a centre and a positive scale")

    @cached_property
    def levels(self) -> Levels:
        return Levels.of_names(self.names)

    @cached_property
    def by_row(self) -> dict[str, Floats]:
        """The matrices with a row for each group, so that one fetch finds all its numbers."""
        return {name: np.ascontiguousarray(each.values.T) for name, each in self.numbers.items()}


class GroupTransform:
    """A `Transform` whose numbers are those of each row's group. Code −1 is the whole table."""

    def __init__(self, scales: Sequence[Scale], groups: GroupScales, inverse: bool) -> None:
        self._scales, self._numbers, self._inverse = scales, groups.by_row, inverse

    def columns(
        self, table: Table, positions: Sequence[int], codes: Integers, met: Met
    ) -> list[Array]:
        """A column at a time, so that its groups' numbers stay in the cache."""
        out = np.empty((len(positions), table.rows))

        def fill(j: int) -> tuple[Array, tuple[float, float]]:
            with np.errstate(all="ignore"):  # what overflows is refused
                return self._fill(self._scales[j], table, positions[j], codes, out[j])

        found = list(in_parallel(fill, range(len(positions))))
        if met is not None and found:
            met.append(np.array([ends for _, ends in found]).T)
        return [column for column, _ in found]

    def _fill(
        self, scale: Scale, table: Table, position: int, codes: Integers, out: Floats
    ) -> tuple[Array, tuple[float, float]]:
        """The result, which is float32 if the input is, and the input's extremes."""
        raw, warp, inverse = table.numbers([position]), scale.warp, self._inverse
        domain = Warping([position], ["none" if inverse else scale.method], [warp])
        source = raw if inverse else domain.apply(raw)
        numbers = self._numbers[scale.column]
        low, high, largest = rescale_groups(source, codes, numbers, scale.offset, inverse, out)
        if source is not raw:
            (low,), (high,) = extremes(raw)
        domain.check(table, np.array([low]), np.array([high]))
        result = warp.invert(out) if warp and inverse else out
        if table.schema.kinds[position] == "float32":
            result = result.astype(np.float32)
        if (warp and inverse) or not largest <= np.finfo(result.dtype).max:
            lost = np.isfinite(table.values(position)) & ~np.isfinite(result)
            if lost.any():
                why = f", for which its group's {scale.method} has no answer. Check its units."
                raise table.refuse(position, lambda _: lost, why)
        return result, (low, high)
