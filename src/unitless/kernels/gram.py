"""The Gram matrix of a tile, added to double-double totals.

A tile holds a few hundred rows of a table, with a line for each column, and stays in the cache.
The totals are a lower triangle, packed row by row. After each row come eight cells that mean
nothing, so that whole patches and lanes can be written past the diagonal.
"""

from unitless.kernels.compiler import Floats, Integers, inlined
from unitless.kernels.double_double import add_to_lanes, lanes_at
from unitless.kernels.lanes import WIDTH
from unitless.kernels.patches import PATCH_WIDTH, patch_height, sum_patch

PANEL = 48  # lines that stay in the cache while the others pass; any height divides it
OVERHANG = 4  # lines that a patch may reach past the last


@inlined
def row_start(row: int) -> int:
    """Where a row of the packed triangle begins."""
    return (row * (row + 1) >> 1) + row * WIDTH


@inlined
def patch_count(size: int, mode: int) -> int:
    """A lower bound on the patches in a triangle of this size."""
    return int(size * (size + PATCH_WIDTH) // (2 * PATCH_WIDTH * patch_height(mode)))


@inlined
def add_tile(
    tile: Floats,
    size: int,
    rows: int,
    norms: Floats,
    mode: int,
    upcoming: Integers,
    shares: int,
    panel: Floats,
    totals: Floats,
) -> None:
    """totals[i, j] += Σ w·tile[i]·tile[j] over `rows` cells, for j ≤ i < size.

    `tile` is (size + OVERHANG, ≥ rows), with w in line `size`, and `norms` has each line's
    √(Σ w·x²). `panel` is scratch space for PANEL rows of the totals, and both are (2, length).
    The patches share the prefetching of the first `shares` (address, bytes a row) in `upcoming`.
    """
    height, spacing = patch_height(mode), patch_count(size, mode) // (shares or 1)
    share = wait = 0
    for top in range(0, size, PANEL):
        bottom, first = top + PANEL if top + PANEL < size else size, row_start(top)
        for j in range(0, bottom, PATCH_WIDTH):
            for i in range(top, bottom, height):
                if j >= i + height:
                    continue
                ahead = upcoming[0, 0], 0
                if wait <= 0 and share < shares:
                    ahead, share, wait = (
                        (upcoming[share, 0], upcoming[share, 1]),
                        share + 1,
                        spacing,
                    )
                wait -= 1
                target = row_start(i) - first + j, i + 1 + WIDTH
                sum_patch(mode, tile, norms, (i, j, rows, size), panel, target, ahead)
        for k in range(0, row_start(bottom) - first - WIDTH, WIDTH):
            add_to_lanes(totals, first + k, lanes_at(panel, k))
