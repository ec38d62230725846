"""How precisely a term's values are known, which decides when it counts as collinear."""

from typing import NamedTuple, TypeGuard

from unitless.design.expressions import Input
from unitless.design.terms import AnyTerm, Numeric, Offset
from unitless.summaries.moments import EPSILON
from unitless.tables.schema import Schema

_ARITHMETIC = 64 * EPSILON  # what computing a derived column may have added to its rounding
_BY_KIND = {"float64": EPSILON + _ARITHMETIC, "float32": 2.0**-23 + _ARITHMETIC}


class Rounding(NamedTuple):
    relative: float
    is_whole: bool  # then there is none, unless the numbers are huge or have gaps to fill

    @classmethod
    def of(cls, term: AnyTerm, schema: Schema) -> "Rounding":
        if is_column(term) and not term.warp:
            kind = schema.kinds[schema.positions[term.source.name]]
            return cls(_BY_KIND.get(kind, EPSILON), kind in ("integer", "boolean"))
        if isinstance(term, Offset):
            return cls(0.0, False)
        kinds = (schema.kinds[schema.positions[each.column]] for each in term.inputs)
        return cls(max(_BY_KIND.get(kind, EPSILON) for kind in kinds) + _ARITHMETIC, False)


def is_column(term: AnyTerm) -> TypeGuard[Numeric]:
    return isinstance(term, Numeric) and isinstance(term.source, Input)
