"""Columns that reproduce the target: in any unit, rounded, as its logarithm, or added up."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from unitless.kernels.compiler import Flags, Floats
from unitless.notices import Notice
from unitless.screening.missing_codes import Code

LEAK_ROWS = 4096  # a copy of the target is one in any rows, so a sample will do
_GLANCE = 64  # rows that are enough to clear most columns; their pairs are counted in int8
_FEWEST_ROWS = 8  # fewer can line up by chance
_FEWEST_ROWS_FOR_STEPS = 30
_SAME = 0.999  # of the variance
_SAME_IN_THE_MIDDLE = 0.98
_MOST_NOTICES = 5
_RELATIONS = {
    "copy": "is a copy of",
    "linear": "is, but for its unit or rounding, the same as",
    "logarithm": "is, but for a logarithm, the same as",
    "rounded": "is, but for rounding, the same as",
    "formula": "combine exactly into",
}

Likeness: TypeAlias = Literal["copy", "linear", "logarithm", "rounded", "formula"]
# Gives so many of a sample's rows, or all for None, as (columns, rows).
FirstRows: TypeAlias = Callable[[int | None], Floats]


class Leak(NamedTuple):
    columns: tuple[str, ...]
    relation: Likeness


def sample_size(width: int, most: int) -> int:
    """`most` rows, or fewer of a wide table."""
    return max(min(most, 16 * most // max(width, 1)), 256)


def find_leaks(
    names: Sequence[str], sample: FirstRows, codes: Sequence[Code], formula: tuple[str, ...]
) -> list[Leak]:
    """From a sample whose last column is the target. `formula` names the columns
    of which the target is an exact combination, if there are any."""
    target = len(names) - 1
    suspects = range(target) if codes else (~_is_disordered(sample(_GLANCE))).nonzero()[0].tolist()
    leaks = []
    if suspects:
        chosen = [*suspects, target]
        leaks = _copies([names[j] for j in chosen], sample(None)[chosen], codes)
    if len(formula) > 1 and not {leak.columns[0] for leak in leaks} & set(formula):
        leaks.append(Leak(formula, "formula"))
    return leaks


def leak_notices(leaks: Sequence[Leak], target: str) -> list[Notice]:
    notices = [
        Notice(
            "leak",
            "{subject} {columns} {relation} the target {target!r}, so a model would look better "
            "than it is.",
            "Unless {it} known before the target, drop {column!r} from X{others}.",
            names,
            command_remedy="Unless {it} known before the target, fit with {column:--drop}{others}.",
            subject="Columns" if len(names) > 1 else "Column",
            relation=_RELATIONS[relation],
            target=target,
            it="these are" if len(names) > 1 else "it is",
            others=" and likewise the others" * (len(names) > 1),
        )
        for names, relation in leaks[:_MOST_NOTICES]
    ]
    if rest := [name for leak in leaks[_MOST_NOTICES:] for name in leak.columns]:
        notices.append(Notice("leak", "The target is also reproduced by {columns}.", "", rest))
    return notices


def _copies(names: Sequence[str], columns: Floats, codes: Sequence[Code]) -> list[Leak]:
    columns = np.where(np.isinf(columns), np.nan, columns)
    for code in codes:  # a code that two columns share would make them look alike
        for values in (columns[j] for j, name in enumerate(names) if name in code.cells):
            values[np.isclose(values, code.value, rtol=1e-7, atol=0)] = np.nan
    leaks = []
    with np.errstate(all="ignore"):
        for j in (_shared_variance(columns[:-1], columns[-1]) > 0.1).nonzero()[0].tolist():
            both = ~(np.isnan(columns[j]) | np.isnan(columns[-1]))
            if relation := _relation(columns[j, both], columns[-1, both]):
                leaks.append(Leak((names[j],), relation))
    return leaks


def _relation(x: Floats, y: Floats) -> Likeness | None:
    if len(x) < _FEWEST_ROWS or _is_disordered(np.array((x[:_GLANCE], y[:_GLANCE])))[0]:
        return None
    if (x == y).all():
        return "copy"
    if _is_linear(x, y):
        return "linear"
    least = y.min()
    if (least > 0 and _is_linear(x, np.log(y))) or (x.min() > 0 and _is_linear(np.log(x), y)):
        return "logarithm"
    if least == 0 and _is_linear(x, np.log1p(y)):
        return "logarithm"
    return "rounded" if _is_stepped(x, y) or _is_stepped(y, x) else None


def _is_disordered(columns: Floats) -> Flags:
    """A quick way out for honest columns: in many pairs of rows they move as the last column does,
    and in many they don't."""
    by_row = np.ascontiguousarray(columns.T)  # NumPy is quickest on whole arrays
    later, earlier = by_row[1:], by_row[:-1]
    moves = ((later > earlier).view(np.int8) - (later < earlier).view(np.int8)).T
    # Of the pairs in which both move, a move alike and b don't: a + b − |a − b| = 2·min(a, b).
    sizes = abs(moves)
    is_mixed: Flags = (sizes.dot(sizes[-1]) - abs(moves.dot(moves[-1])))[:-1] > 2 * 5
    return is_mixed


def _is_linear(x: Floats, y: Floats) -> bool:
    """One huge row can make any two columns agree, so the middle rows must as well."""
    if not _shared_variance(x[None], y)[0] >= _SAME:
        return False
    middle = np.lexsort((x, y))[len(y) // 20 + 1 : -(len(y) // 20 + 1)]
    return not _shared_variance(x[None, middle], y[middle])[0] < _SAME_IN_THE_MIDDLE


def _is_stepped(coarse: Floats, fine: Floats) -> bool:
    """Whether `coarse` tells only which of three or more intervals `fine` is in."""
    for rows in (_GLANCE, None):
        order = np.argsort(fine[:rows])
        steps, moves = np.diff(coarse[order]), np.diff(fine[order])
        if not ((steps >= 0).all() or (steps <= 0).all()):
            return False
    rises, moved = np.count_nonzero(steps), np.count_nonzero(moves)
    enough = len(fine) >= _FEWEST_ROWS_FOR_STEPS and 2 <= rises <= moved / 2
    return bool(enough and not steps[moves == 0].any())


def _shared_variance(columns: Floats, y: Floats) -> Floats:
    """r² of each column with y, on the rows that have both. NaN if either is constant there."""
    absent = np.isnan(columns) | np.isnan(y)
    pairs = np.where(absent, 0.0, np.array((columns, np.broadcast_to(y, columns.shape))))
    pairs /= abs(pairs).max(axis=2, keepdims=True, initial=0)
    pairs -= pairs.sum(axis=2, keepdims=True) / (~absent).sum(axis=1, keepdims=True)
    pairs[:, absent] = 0
    a, b = pairs
    shares: Floats = np.vecdot(a, b) ** 2 / (np.vecdot(a, a) * np.vecdot(b, b))
    return shares
