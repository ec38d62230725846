"""Gradient descent that needs no tuning and can't diverge.

An epoch takes variance-reduced mini-batch steps (SVRG) on rows drawn from the whole table, and
then makes one pass. The pass measures the curvature along the way that the steps went, so the
weights move exactly to the lowest point in that direction, and the objective never rises. Each
direction is made conjugate to the earlier ones, which is what crosses the long valleys of
correlated columns. The same pass draws the next rows, so the order of a file doesn't matter.
"""

import numpy as np

from unitless.kernels.compiler import Floats
from unitless.solvers.batches import Problem, read_only
from unitless.solvers.bowl import Bowl, dot, length, shortfall
from unitless.solvers.solution import Descent, Solution
from unitless.solvers.stepper import Stepper, shuffled

_MARGIN = 0.1  # aim below the tolerance, so that the smaller coefficients meet it too
_WIDE_MEMORY = 128  # directions kept for a very wide table
_IF_STALLED = (
    "Rounding allows no better, as happens when columns are nearly collinear. "
    "Use solver='exact', add a ridge penalty with alpha, or raise tol."
)
_IF_OUT_OF_EPOCHS = "Raise max_epochs, or add a ridge penalty with alpha, which speeds descent up."


def automatic_descent(
    problem: Problem, *, batch_size: int | None, max_epochs: int, tol: float, seed: int
) -> Solution:
    """Descend to within `tol` of the optimum, relative to its size, or say why not."""
    bowl, random = Bowl(problem), np.random.default_rng(seed)
    batch_size = min(batch_size or 1, problem.rows)
    draws = _draws_per_epoch(problem.rows, bowl.terms)
    u = np.zeros(bowl.terms)
    gradient, objective, sample = bowl.sweep(u, draws=draws, phase=random.random())
    rate = _safe_rate(bowl, sample, batch_size, random)
    wide = problem.covariance is None
    directions = _Directions(bowl.terms, _WIDE_MEMORY if wide else bowl.terms)
    steps, losses, path = [0], [objective], [u[:0] if wide else bowl.weights(u)]
    error = 0.0 if bowl.is_level else bowl.error(u, gradient)
    confirmed, stalled = np.inf, False
    goal = _MARGIN * tol

    while error > goal and len(steps) <= max_epochs and not stalled:
        move, taken = _variance_reduced_steps(bowl, sample, gradient, rate, batch_size, random)
        direction = directions.conjugate(move)
        bend, _, sample = bowl.sweep(direction, target=False, draws=draws, phase=random.random())
        curvature, slope = dot(direction, bend), dot(direction, gradient)
        if curvature > 0:
            u = u - slope / curvature * direction
            gradient = gradient - slope / curvature * bend
            objective -= slope * (slope / curvature) / 2
            directions.add(direction, bend, curvature)
        steps.append(steps[-1] + taken)
        losses.append(max(objective - dot(bowl.ridges * u, u) / 2, 0.0))
        path.append(u[:0] if wide else bowl.weights(u))

        error = bowl.error(u, gradient, directions.flattest)
        goal = _MARGIN * tol / bowl.magnification(u)
        spent = length(gradient) <= bowl.noise(u) and (wide or error == np.inf)
        if error <= goal or spent or directions.span_all or curvature <= 0:
            # The updated gradient has gathered rounding errors: only the rows' own is proof.
            gradient = bowl.sweep(u).gradient
            error = bowl.error(u, gradient, directions.flattest)
            stalled, confirmed = error >= confirmed / 2, error
            directions.forget()

    if not stalled:  # or else what is left is rounding, which the exact answer has too
        error *= bowl.magnification(u)
    weights = bowl.weights(u)
    course = Descent(
        steps=np.array(steps, dtype=np.float64),
        losses=np.array(losses) * bowl.target_scale * bowl.target_scale,
        path=np.array(path),
        epochs=len(steps) - 1,
        learning_rate=rate,
        batch_size=batch_size,
    )
    remedy = _IF_STALLED if stalled or error == np.inf else _IF_OUT_OF_EPOCHS
    return Solution(
        weights, bowl.intercept(weights), course, shortfall(error, tol, course.epochs, remedy)
    )


def _draws_per_epoch(rows: int, terms: int) -> int:
    """As many as there are rows, up to a number that costs about as much as the pass."""
    cells = min(max(rows * terms // 16, 1 << 20), 1 << 22)
    return max(min(max(rows, 1024), cells // (terms + 8)), 16)


def _safe_rate(bowl: Bowl, sample: Floats, batch_size: int, random: np.random.Generator) -> float:
    """Half the reciprocal of the curvature that a batch can be expected to have."""
    one_row = bowl.row_norm**2
    steepest = one_row
    if batch_size > 1 and len(sample):
        units = sample / np.sqrt(np.einsum("ij,ij->i", sample, sample))[:, None]
        axis = random.standard_normal(bowl.terms)
        for _ in range(10):  # the power method
            axis = np.einsum("ij,i->j", units, np.einsum("ij,j->i", units, axis / length(axis)))
        steepest *= length(axis) / len(units)
    curvature = steepest + (one_row - steepest) / batch_size + bowl.ridges.max(initial=0.0)
    return 0.5 / float(curvature or 1.0)


def _variance_reduced_steps(
    bowl: Bowl,
    sample: Floats,
    gradient: Floats,
    rate: float,
    batch_size: int,
    random: np.random.Generator,
) -> tuple[Floats, int]:
    """The way that the steps go, and their number.

    Each follows the full gradient plus the change in its batch's gradient since the epoch began.
    The target cancels in that change, and its noise shrinks with the distance left.
    """
    if len(sample) < 2 * batch_size:
        return -gradient, 1
    # A row drawn more often counts for less each time, so that no outlier can throw a step.
    weights = bowl.row_norm**2 / np.einsum("ij,ij->i", sample, sample)
    arrays = read_only(sample), read_only(np.zeros(len(sample))), read_only(weights)
    tilt = gradient / (length(gradient) or 1.0)
    stepper = Stepper(rate, batch_size, bowl.ridges, tilt, intercept=False)
    order = shuffled(len(sample), random)
    run_up = len(order) // 4
    stepper.visit(arrays, order[:run_up])
    # Averaging the places visited after the run-up cancels most of the noise.
    move = np.zeros(bowl.terms)
    for stretch in np.array_split(order[run_up:], min(8 + len(order) // (8 * bowl.terms), 256)):
        stepper.visit(arrays, stretch)
        move += stepper.weights
    return move, stepper.steps


class _Directions:
    """The latest directions, along all of which the objective is already at its lowest."""

    def __init__(self, terms: int, capacity: int) -> None:
        self._directions = np.empty((capacity, terms))
        self._bends = np.empty((capacity, terms))  # Hessian·direction / curvature
        self._count = 0
        self.flattest = 1.0

    @property
    def span_all(self) -> bool:
        return self._count >= self._directions.shape[1] == len(self._directions)

    def conjugate(self, move: Floats) -> Floats:
        """The unit vector along the part of `move` that undoes no earlier progress."""
        directions, bends = self._directions[: self._count], self._bends[: self._count]
        for _ in range(2):  # the second round removes the rounding of the first
            move = move - np.einsum("ij,i->j", directions, np.einsum("ij,j->i", bends, move))
        return move / (length(move) or 1.0)

    def add(self, direction: Floats, bend: Floats, curvature: float) -> None:
        slot = self._count % len(self._directions)
        self._directions[slot], self._bends[slot] = direction, bend / curvature
        self._count += 1
        self.flattest = min(self.flattest, curvature)

    def forget(self) -> None:
        self._count = 0
