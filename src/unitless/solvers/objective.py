"""The least-squares objective of gradient descent, in standardised variables."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from unitless.caching import cached_property
from unitless.kernels.blas import serial_blas
from unitless.kernels.compiler import Floats
from unitless.kernels.descent import add_gradient, padded
from unitless.kernels.threads import in_parallel, merge_in_tree
from unitless.solvers.batches import Problem
from unitless.solvers.jacobi import JacobiScaling
from unitless.summaries.moments import EPSILON

_BLOCK_CELLS = 1 << 20
# Without the covariance, a curvature this small is assumed until the gradient is only rounding.
_LEAST_UNSEEN_CURVATURE = 1e-6


# NumPy's `@` and `norm` call BLAS, whose sums change with the number of threads.
def dot(a: Floats, b: Floats) -> float:
    return float(np.einsum("i,i", a, b))


def norm(vector: Floats) -> float:
    return float(np.hypot.reduce(vector, initial=0.0))


class GradientPass(NamedTuple):
    """What one pass gives: a gradient (terms,), a loss and a sample (draws, terms)."""

    gradient: Floats
    loss: float  # ½·MSE, without the penalty
    sample: Floats  # standardised rows, each drawn in proportion to its weight and squared norm


class QuadraticObjective:
    """f(u) = ½·mean((z·u − t)²) + ½·Σ ridges·u², whose Hessian H has ones on its diagonal.

    Here z = (x − centers) / scales and t = (y − target_center) / target_scale. Centring takes
    the place of the intercept. Vectors have shape (terms,).
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.terms = len(problem.means)
        self.centers = problem.means * problem.intercept
        self.target_center = problem.target_mean * problem.intercept
        sizes = np.hypot(problem.spreads, problem.means - self.centers)
        target_size = np.hypot(problem.target_spread, problem.target_mean - self.target_center)
        self.units = JacobiScaling.of(sizes, problem.ridge, target_size or abs(problem.target_mean))
        self.scales, self.target_scale = self.units
        self.is_trivial = not (target_size > 0 and sizes.any())  # so weights of zero are the answer
        self.ridges: Floats = (np.sqrt(problem.ridge) / self.scales) ** 2
        self.row_norm = norm(sizes / self.scales)  # the root mean square of ‖z‖

    def intercept(self, weights: Floats) -> float:
        """The best intercept for these weights: ȳ − x̄·w, or 0 for a fit without one."""
        return self.target_center - dot(self.centers, weights)

    def magnification(self, u: Floats) -> float:
        """How much larger a relative error in u can be in the user's scaling, up to a million."""
        if not u.any():
            return 1.0
        return 1 / max(norm(u * (self.scales.min() / self.scales)) / norm(u), 1e-6)

    def evaluate(
        self, u: Floats, *, target: bool = True, draws: int = 0, phase: float = 0.0
    ) -> GradientPass:
        """∇f(u) = mean(z·(z·u − t)) + ridges·u, in one pass. Without the target, that is H·u.

        The pass also draws about `draws` rows, by systematic sampling that starts at `phase`.
        """
        rows = self.problem.rows
        centers, factors = self.centers, 1 / self.scales
        if first := self.problem.scaling:  # both scalings in one
            centers, factors = first.centers + centers / first.factors, first.factors * factors
        gradient_of = partial(
            add_gradient,
            centers=padded(centers),
            factors=padded(factors),
            target_center=self.target_center,
            target_factor=target / self.target_scale,
            u=padded(u),
            draw_rate=draws / rows / self.row_norm**2 if self.row_norm > 1e-150 else 0.0,
        )
        samples: list[Floats] = []

        def of_block(block: tuple[int, tuple[Floats, ...]]) -> tuple[Floats, Floats]:
            number, (x, y, weights) = block
            gradient, drawn = padded(np.zeros(self.terms)), np.empty(draws, np.int64)
            own_phase = (phase + number * np.sqrt(2)) % 1
            squares, count = gradient_of(
                x, y, weights, gradient=gradient, draws=drawn, phase=own_phase
            )
            sample = x.take(drawn[:count], axis=0)
            sample -= centers
            sample *= factors
            return np.append(gradient[: self.terms], squares / 2), sample

        def sums() -> Iterator[Floats]:
            step = max(16, _BLOCK_CELLS // (self.terms + 8))
            for arrays in self.problem.arrays():
                starts = range(0, len(arrays[0]), step)
                blocks = [tuple(array[at : at + step] for array in arrays) for at in starts]
                for part, sample in in_parallel(of_block, list(enumerate(blocks, len(samples)))):
                    samples.append(sample)
                    yield part

        means = merge_in_tree(np.add, sums()) / rows
        return GradientPass(means[:-1] + self.ridges * u, float(means[-1]), np.concatenate(samples))

    @cached_property
    def moments(self) -> Floats | None:
        """The mean cross-products of [z, t], (terms + 1, terms + 1), if they are known."""
        if self.problem.covariance is None:
            return None
        scales = np.append(self.scales, self.target_scale)
        moments: Floats = self.problem.covariance / scales / scales[:, None]
        return moments

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        assert self.moments is not None
        with serial_blas():  # idle threads would spin, and slow whatever follows
            return np.linalg.eigh(self.moments[:-1, :-1] + np.diag(self.ridges))

    def rounding_noise(self, u: Floats) -> float:
        """A gradient shorter than this may be nothing but rounding."""
        return 8 * EPSILON * (self.row_norm * (1 + self.row_norm * norm(u)) + norm(u))

    def error(self, u: Floats, gradient: Floats, least_curvature: float = 1.0) -> float:
        """‖H⁻¹·gradient‖ / ‖u‖, the relative distance to the optimum. It only decides when to stop.

        Where H is unknown, the `least_curvature` met so far stands in for its least eigenvalue.
        """
        if not self.terms:
            return 0.0
        # An optimum of zero has no relative error, so sizes near rounding count as this one.
        size = max(norm(u), 1e-8 * self.row_norm, 1e-300)
        if self.moments is None:
            if norm(gradient) > self.rounding_noise(u):
                least_curvature = min(least_curvature, _LEAST_UNSEEN_CURVATURE)
            return norm(gradient) / max(least_curvature, float(self.ridges.min())) / size
        curvatures, axes = self._spectrum
        if curvatures[0] < 8 * EPSILON * curvatures[-1]:
            return np.inf
        return norm(gradient @ axes / curvatures) / size
