"""`python -m benchmarks headline`: the rows of docs/performance.md, beside the fastest peers."""

from dataclasses import replace

from benchmarks import (
    bench_cli,
    bench_descent,
    bench_encode,
    bench_families,
    bench_fit,
    bench_formulas,
    bench_networks,
    bench_panels,
    bench_scale,
    bench_small,
)

LONG = [(4_000_000, 3), (1_500_000, 24), (400_000, 70), (150_000, 190), (20_000, 1000)]


def first(cases):
    """Only the first case, without the peers that are there for their fame and not their speed."""
    case = next(cases)
    slow = ("scikit-learn `LinearRegression`", "NumPy, scaling first")
    return replace(case, peers=[peer for peer in case.peers if peer.name not in slow])


def least_squares():
    for shape in [*LONG, (100_000, 3), (30_000, 60)]:
        yield first(bench_fit.exact(*shape))
    fit, _, one_row = bench_small.small(1000, 2, "")
    yield fit
    for shape in [(4_000_000, 5), (150_000, 190)]:
        yield first(bench_fit.folds(*shape))
    for shape in [(4_000_000, 3), (500_000, 50), (150_000, 190)]:
        yield first(bench_fit.predictions(*shape))
    yield one_row
    for shape in ("2M × 20", "200k × 200"):
        yield first(bench_descent.cases_of(shape, *bench_descent.SHAPES[shape]))
    yield from bench_formulas.cases()
    yield from (case for case in bench_panels.cases() if "in order" not in case.shape)
    yield bench_families.ten_targets(*bench_families.table(1_000_000, 20))


def families():
    chosen = ("Logistic fit 2M", "Logistic fit 200k", "Poisson fit 500k", "Gamma fit 1M")
    return (c for c in bench_families.cases() if f"{c.work} {c.shape}".startswith(chosen))


def scaling():
    for shape in [(5_000_000, 7), (200_000, 200)]:
        yield first(bench_scale.affine(*shape))
    for shape in [(2_000_000, 20), (200_000, 200)]:
        yield first(bench_scale.interfaces(*shape))
    yield from list(bench_scale.learnt(300_000, 20))[:3]
    yield from (bench_networks.series(3_000_000, 4, order) for order in ("shuffled", "sorted"))
    yield first(bench_encode.cases())
    yield first(bench_networks.images((100, 224, 224, 3), 3))
    yield bench_scale.first_call()


def commands():
    yield from bench_cli.beside_polars(bench_cli.LARGE_ROWS)
    yield from bench_cli.beside_polars(bench_cli.LARGE_ROWS, copies=7, targets=(1, 1))
    yield from bench_cli.many_files()
    yield from bench_cli.first_run()


def cases():
    for group in (least_squares, families, scaling, commands):
        yield from group()
