"""How a fitted model reads each column that it knows."""

import re
from typing import Literal, TypeAlias

from msgspec import Struct

from unitless.scaling.scale import Scale

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|index|idx|no|nr|row|rownum|row.?number|serial|unnamed: \d+)\.?$)"
    r"|(?i:^id[\W_])|[a-z]I[Dd]$|编号|序号|^#$"
)


def named_like_id(name: str) -> bool:
    """`id`, `user_id`, `PassengerId`, `Row No.`, `编号`; but not `paid` or `humid`."""
    return bool(_ID_NAME.search(name.strip()))


class Extent(Struct, frozen=True, forbid_unknown_fields=True):
    """A column's training values, in raw units."""

    low: float
    high: float
    mean: float
    spread: float


class Numeric(Struct, frozen=True, tag="numeric", forbid_unknown_fields=True):
    """One term: the warped column. Booleans are 0 or 1, and dates are days since 1970."""

    kind: Literal["number", "boolean", "date"]
    scale: Scale
    extent: Extent

    @property
    def column(self) -> str:
        return self.scale.column

    @property
    def terms(self) -> list[str]:
        return [self.scale.term]


class Factor(Struct, frozen=True, tag="factor", forbid_unknown_fields=True):
    """An indicator term for each level but the reference. None is the level of missing cells."""

    column: str
    numeric: bool  # whether the levels were numbers
    reference: tuple[str | None, ...]  # one level, or none in place of an intercept
    levels: tuple[str | None, ...]

    @property
    def terms(self) -> list[str]:
        return [f"{self.column}={'(missing)' if level is None else level}" for level in self.levels]


Feature: TypeAlias = Numeric | Factor


class Term(Struct, frozen=True, forbid_unknown_fields=True):
    """Its numbers are in raw units, after the warp if it has one."""

    name: str
    coef: float
    mean: float  # also what a missing cell is filled with
    spread: float
    used: bool  # False if it was left out, with coefficient 0
