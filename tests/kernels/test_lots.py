"""The random keys by which rows are sampled."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

from unitless.kernels.lookup import draw_lots

ALL, ROWS = 2**32, 400_000


def test_lots_are_uniform():
    rows, lots = draw_lots(0, ROWS, ALL)
    assert rows.tolist() == list(range(ROWS))
    assert stats.kstest(lots / ALL, "uniform").pvalue > 0.01


@pytest.mark.parametrize("share", [1 / 1000, 1 / 64, 1 / 63, 1 / 2])
def test_a_sample_is_the_same_in_any_chunks(share):
    limit, lots = int(share * ALL), draw_lots(0, ROWS, ALL)[1]
    edges = [0, 1, 70, 1000, 123_457, ROWS]
    parts = [a + draw_lots(a, b - a, limit)[0] for a, b in pairwise(edges)]
    assert np.concatenate(parts).tolist() == np.flatnonzero(lots < limit).tolist()


@pytest.mark.parametrize("share", [1 / 100, 1 / 10, 1 / 2])
@pytest.mark.parametrize("period", [2, 7, 24, 64])
def test_a_sample_favours_no_part_of_a_cycle(share, period):
    rows = draw_lots(0, ROWS, int(share * ALL))[0]
    assert stats.chisquare(np.bincount(rows % period)).pvalue > 0.001
