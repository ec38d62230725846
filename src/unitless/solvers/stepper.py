"""The state of mini-batch gradient descent, and the shuffled order in which it visits rows."""

import numpy as np

from unitless.kernels.compiler import Floats, Integers
from unitless.kernels.descent import padded, shuffle, take_steps
from unitless.solvers.batches import RowScaling


def shuffled(rows: int, random: np.random.Generator) -> Integers:
    order = np.empty(rows, np.int64)
    shuffle(order, random.bit_generator.random_raw(4).view(np.int64))
    return order


class Stepper:
    """From zero, w ← w − rate·(the batch's mean gradient + ridges·w + constant), all (terms,)."""

    def __init__(
        self,
        rate: float,
        batch_size: int,
        ridges: Floats,
        constant: Floats,
        *,
        intercept: bool,
        scaling: RowScaling | None = None,
    ) -> None:
        centers, factors = scaling or (np.zeros_like(constant), np.ones_like(constant))
        self._scaling = padded(centers), padded(factors)
        self._scaled_row = padded(np.zeros_like(constant))
        self.steps = 0
        self._terms = len(constant)
        self._batch_size = self._room = batch_size
        self._row_rate = float(rate / batch_size)
        self._bias_rate = self._row_rate * intercept
        self._w = padded(np.zeros_like(constant))
        self._bias = np.zeros(2)
        self._decay = padded(1 - rate * ridges)
        self._drift = padded(rate * constant)
        self._pending = padded(rate * constant)

    @property
    def weights(self) -> Floats:
        return self._w[: self._terms].copy()

    @property
    def intercept(self) -> float:
        return float(self._bias[0])

    def rows_until(self, step: int) -> int:
        return (step - self.steps - 1) * self._batch_size + self._room

    def visit(self, arrays: tuple[Floats, Floats, Floats], order: Integers) -> None:
        """Learn from these rows. A batch that they leave unfinished goes on with the next ones."""
        state = self._scaled_row, self._w, self._pending, self._decay, self._drift, self._bias
        rates = self._row_rate, self._bias_rate
        take_steps(*arrays, order, *self._scaling, *state, *rates, self._batch_size, self._room)
        steps, taken = divmod(self._batch_size - self._room + len(order), self._batch_size)
        self.steps += steps
        self._room = self._batch_size - taken

    def finish_batch(self) -> None:
        """Step on a short batch. Its rows count as much as any others, so its step is short too."""
        share = 1 - self._room / self._batch_size
        if share:
            self._w -= self._pending + share * (1 - self._decay) * self._w
            self._pending[:] = self._drift
            self._bias[:] = self._bias[0] - self._bias[1], 0.0
            self.steps += 1
            self._room = self._batch_size
