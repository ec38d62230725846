"""Cross-products of the columns of a tile, added to double-double totals.

A tile holds a few hundred rows, column by column, and stays in the cache. The totals are kept in
patches of 2 × 4 entries, because one patch is one vector.
"""

from typing import TypeAlias

from unitless.kernels.compiler import Floats, inlined
from unitless.kernels.double_double import Pair, add
from unitless.kernels.lanes import WIDTH, Lanes, fma, splat, unzip
from unitless.kernels.memory import load, store

Four: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]
CACHED_COLUMNS = 400  # a tile of more overflows the second-level cache


@inlined
def add_tile(tile: Floats, rows: int, norms: Floats, precise: bool, patches: Floats) -> None:
    """Add the upper triangle of tile·tileᵀ. The tile has a multiple of four columns."""
    columns = len(tile)
    # A panel stays in the first-level cache, or else the second, while the other columns pass by.
    width = 12 if columns <= CACHED_COLUMNS else 128
    for panel in range(0, columns, width):
        end = panel + width if panel + width < columns else columns
        for i in range(0, end, 4):
            for j in range(panel if panel > i else i, end, 4):
                if not precise:
                    _add_rounded(tile, rows, i, j, patches)
                    continue
                for upper in range(i, i + 4, 2):
                    if norms[upper] or norms[upper + 1]:
                        _add_precise(tile, rows, norms, upper, j, patches)


@inlined
def patch_entry(patches: Floats, i: int, j: int) -> Pair:
    within = i % 2 * 4 + j % 4
    return patches[0, i // 2, j // 4, within], patches[1, i // 2, j // 4, within]


@inlined
def _add_rounded(tile: Floats, rows: int, i: int, j: int, patches: Floats) -> None:
    zero = splat(0.0)
    s0 = s1 = s2 = s3 = (zero, zero, zero, zero)
    for row in range(0, rows, WIDTH):
        a, b = _four_columns(tile, i, row), _four_columns(tile, j, row)
        s0, s1 = _add_products(s0, a[0], b), _add_products(s1, a[1], b)
        s2, s3 = _add_products(s2, a[2], b), _add_products(s3, a[3], b)
    _add_patch(patches, i, j, (_totals(s0, s1), zero))
    _add_patch(patches, i + 2, j, (_totals(s2, s3), zero))


@inlined
def _add_precise(tile: Floats, rows: int, norms: Floats, i: int, j: int, patches: Floats) -> None:
    """Double-double sums at four operations a product, where the general recipe needs ten.

    Each sum starts from an anchor of 4·‖a‖·‖b‖. By Cauchy–Schwarz it then stays within a quarter
    of the anchor, so every difference of two of its values is exact (Sterbenz): that is how much
    of a product was taken up, and one more fused multiply-add gives the rest.
    """
    zero, pitch = splat(0.0), tile.shape[1]
    anchor0, anchor1 = _anchors(norms, i, j), _anchors(norms, i + 1, j)
    high0, high1 = anchor0, anchor1
    low0 = low1 = (zero, zero, zero, zero)
    for row in range(0, rows, WIDTH):
        b = _four_columns(tile, j, row)
        high0, low0 = _add_products_exactly(high0, low0, load(tile, i * pitch + row), b)
        high1, low1 = _add_products_exactly(high1, low1, load(tile, (i + 1) * pitch + row), b)
    high = _totals(_minus(high0, anchor0), _minus(high1, anchor1))
    _add_patch(patches, i, j, (high, _totals(low0, low1)))


@inlined
def _anchors(norms: Floats, i: int, j: int) -> Four:
    size = splat(4 * norms[i])
    return size * norms[j], size * norms[j + 1], size * norms[j + 2], size * norms[j + 3]


@inlined
def _four_columns(tile: Floats, j: int, row: int) -> Four:
    step = tile.shape[1]
    at = j * step + row
    return (
        load(tile, at),
        load(tile, at + step),
        load(tile, at + 2 * step),
        load(tile, at + 3 * step),
    )


@inlined
def _add_products(s: Four, a: Lanes, b: Four) -> Four:
    return fma(a, b[0], s[0]), fma(a, b[1], s[1]), fma(a, b[2], s[2]), fma(a, b[3], s[3])


@inlined
def _add_products_exactly(high: Four, low: Four, a: Lanes, b: Four) -> tuple[Four, Four]:
    new = _add_products(high, a, b)
    rest = _add_products(_minus(high, new), a, b)
    return new, (low[0] + rest[0], low[1] + rest[1], low[2] + rest[2], low[3] + rest[3])


@inlined
def _minus(a: Four, b: Four) -> Four:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]


@inlined
def _totals(a: Four, b: Four) -> Lanes:
    """The sum across each of eight vectors, as one vector."""
    left = _pair_sums(_pair_sums(a[0], a[1]), _pair_sums(a[2], a[3]))
    return _pair_sums(left, _pair_sums(_pair_sums(b[0], b[1]), _pair_sums(b[2], b[3])))


@inlined
def _pair_sums(a: Lanes, b: Lanes) -> Lanes:
    even, odd = unzip(a, b)
    return even + odd


@inlined
def _add_patch(patches: Floats, i: int, j: int, amount: Pair) -> None:
    at = (i // 2 * patches.shape[2] + j // 4) * WIDTH
    low_at = at + patches.size // 2
    high, low = add((load(patches, at), load(patches, low_at)), amount)
    store(patches, at, high)
    store(patches, low_at, low)
