"""Mini-batch stochastic gradient descent: weights from zero, a fixed rate, shuffled epochs.

w ← w − rate·(mean over the batch of (x·w + b − y)·x + ridge·w)        x, w: (terms,)
b ← b − rate·mean over the batch of (x·w + b − y)
"""

import math
from collections.abc import Iterator

import numpy as np

from unitless.kernels.compiler import Floats, Integers
from unitless.kernels.threads import in_parallel
from unitless.solvers.batches import Problem
from unitless.solvers.objective import QuadraticObjective, dot
from unitless.solvers.solution import Descent, Solution, status_of
from unitless.solvers.stability import divergence, exceeds_limit, safe_rate
from unitless.solvers.stepper import Stepper, shuffled

_DEFAULT_BATCH_SIZE = 32
_SHUFFLED_AHEAD = 2**18  # rows
_MOST_RECORDS = 1000
# Losses as multiples of the first. An outlier can throw a stable run a long way, and it comes
# back, so the bar is high along the way and lower for where it ends.
_BLOWN_UP, _ENDED_DIVERGED = 1e30, 100.0


def plain_descent(
    problem: Problem,
    *,
    learning_rate: float,
    batch_size: int | None,
    max_epochs: int,
    tol: float,
    seed: int,
) -> Solution:
    """Run `max_epochs` epochs, or until within a positive `tol` of the optimum, relatively."""
    batch_size = min(batch_size or _DEFAULT_BATCH_SIZE, problem.rows)
    with np.errstate(over="ignore", invalid="ignore"):  # overflow ends in a DivergenceError
        if exceeds_limit(problem, learning_rate):
            raise divergence(problem, learning_rate, batch_size)
        run = _FixedRateRun(
            problem, learning_rate, batch_size, least_epochs=1 if tol else max_epochs
        )
        random = np.random.default_rng(seed)
        orders = _orders(problem.rows, max_epochs, seed)
        epochs = 0
        while epochs < max_epochs and not (tol > 0 and run.error() <= tol):
            run.epoch(random, orders)
            epochs += 1
        history = run.finish(epochs)
        error = float(run.error())
    status = status_of(error, tol, "fixed_rate")
    return Solution(run.stepper.weights, run.stepper.intercept, history, status, error)


def _orders(rows: int, epochs: int, seed: int) -> Iterator[Integers]:
    """Each epoch's order, shuffled on another core during the epoch before."""
    return in_parallel(lambda k: shuffled(rows, np.random.default_rng([seed, k])), range(epochs), 1)


class _FixedRateRun:
    """A descent in progress, with its loss and weights recorded at even intervals."""

    def __init__(self, problem: Problem, rate: float, batch_size: int, least_epochs: int) -> None:
        self.problem, self.rate, self.batch_size = problem, rate, batch_size
        self.objective = QuadraticObjective(problem)
        zeros = np.zeros(self.objective.terms)
        ridges = zeros + problem.ridge
        self.stepper = Stepper(
            rate, batch_size, ridges, zeros, intercept=problem.intercept, scaling=problem.scaling
        )
        self.wide = problem.covariance is None  # then a record costs a pass, so it ends an epoch
        # A record costs terms² operations, so more terms get fewer records.
        self.most_records = min(
            max(5 * 10**6 // (self.objective.terms + 1) ** 2, 50), _MOST_RECORDS
        )
        self.interval = 1
        while (
            least_epochs * math.ceil(problem.rows / batch_size) > self.most_records * self.interval
        ):
            self.interval = _next_interval(self.interval)
        self.records: dict[int, tuple[float, Floats]] = {}
        self._measured: tuple[int, float, Floats] = (-1, 0.0, zeros)
        self.record()

    def epoch(self, random: np.random.Generator, orders: Iterator[Integers]) -> None:
        for arrays in self.problem.arrays():
            rows = len(arrays[0])
            whole = self.batch_size == self.problem.rows
            if whole:
                order = np.arange(rows)
            elif rows == self.problem.rows >= _SHUFFLED_AHEAD:
                order = next(orders)
            else:
                order = shuffled(rows, random)
            while len(order):
                due = (self.stepper.steps // self.interval + 1) * self.interval
                count = rows if self.wide else self.stepper.rows_until(due)
                self.stepper.visit(arrays, order[:count])
                order = order[count:]
                if self.stepper.steps == due and not self.wide:
                    self.record()
                    self.thin_records()
        self.stepper.finish_batch()
        overflowed = not np.isfinite(self.stepper.weights).all()
        if self.wide or overflowed or self.stepper.steps % self.interval == 0:
            self.record()

    def measure(self) -> tuple[float, Floats]:
        """The standardised loss over all rows, and its gradient, at the best intercept."""
        if self._measured[0] != self.stepper.steps:
            u, moments = (
                self.objective.units.from_weights(self.stepper.weights),
                self.objective.moments,
            )
            if moments is None:
                gradient, loss, _ = self.objective.evaluate(u)
            else:
                v = np.append(u, -1.0)
                products = np.einsum("ij,j->i", moments, v)
                gradient, loss = (
                    products[:-1] + self.objective.ridges * u,
                    max(dot(v, products) / 2, 0.0),
                )
            self._measured = self.stepper.steps, loss, gradient
        return self._measured[1:]

    def offset(self) -> float:
        """The mean residual."""
        return self.stepper.intercept - self.objective.intercept(self.stepper.weights)

    def error(self) -> float:
        objective = self.objective
        intercept_error = abs(self.offset()) / max(
            abs(self.stepper.intercept), objective.target_scale
        )
        u = objective.units.from_weights(self.stepper.weights)
        return max(
            objective.error(u, self.measure()[1]) * objective.magnification(u), intercept_error
        )

    def record(self) -> None:
        offset = self.offset() / self.objective.target_scale
        loss = self.measure()[0] + offset * offset / 2
        self.records[self.stepper.steps] = loss, np.empty(0) if self.wide else self.stepper.weights
        if not loss / _BLOWN_UP <= self.records[0][0]:
            raise divergence(self.problem, self.rate, self.batch_size)

    def thin_records(self) -> None:
        if self.stepper.steps > self.most_records * self.interval:
            self.interval = _next_interval(self.interval)
            self.records = {at: r for at, r in self.records.items() if at % self.interval == 0}

    def finish(self, epochs: int) -> Descent:
        self.record()
        losses, path = zip(*self.records.values(), strict=True)
        diverged = losses[-1] > _ENDED_DIVERGED * losses[0]
        if diverged and self.rate > safe_rate(self.problem, self.batch_size):
            raise divergence(self.problem, self.rate, self.batch_size)
        steps = np.array(list(self.records), dtype=np.float64)
        in_units = np.array(losses) * self.objective.target_scale * self.objective.target_scale
        return Descent(steps, in_units, np.array(path), epochs, self.rate, self.batch_size)


def _next_interval(interval: int) -> int:
    """1, 2, 10, 20, 100, …: round numbers, each a multiple of the last."""
    return interval * (2 if str(interval).startswith("1") else 5)
