"""Tables to time, and the memory limit beside them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from unitless.kernels.threads import thread_count

SHAPES = [(10_000_000, 2), (5_000_000, 7), (2_000_000, 20), (600_000, 61), (200_000, 200)]


def label(rows, columns, note=""):
    short = (
        f"{rows / 1e6:g}M" if rows >= 1e6 else f"{rows // 1000}k" if rows >= 1e4 else f"{rows:,}"
    )
    return f"{short} × {columns}{note and ', '}{note}"


def regression(rows, columns, seed=0):
    """Positive columns whose sizes differ by up to a hundredfold, and a noisy linear target."""
    random = np.random.default_rng(seed)
    X = random.random((rows, columns))
    y = X @ random.normal(size=columns) + 0.3 * random.standard_normal(rows)
    X += 0.1
    X *= 10 ** random.uniform(0, 2, columns)
    return X, y


def names(columns):
    return [f"c{j}" for j in range(columns)]


def read_and_copy(X):
    """The least that a scaler can do, on all cores: read the table, then copy it to a new one."""
    threads = thread_count()
    with ThreadPoolExecutor(threads) as pool:
        parts = np.array_split(X.reshape(-1), threads)
        list(pool.map(np.max, parts))
        list(pool.map(np.copyto, np.array_split(np.empty(X.size), threads), parts))
