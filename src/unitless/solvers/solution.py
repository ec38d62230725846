"""What every solver returns."""

from dataclasses import dataclass

from unitless.kernels.compiler import Floats


@dataclass(frozen=True)
class Descent:
    """The course of a descent, in the units of the rows that it was given."""

    steps: Floats  # the number of updates made before each record
    losses: Floats  # ½·MSE over all rows at each record
    path: Floats  # the weights at each record, one row each; no columns for a very wide table
    epochs: int
    learning_rate: float
    batch_size: int


@dataclass(frozen=True)
class Solution:
    """target ≈ intercept + Σ weight·term."""

    weights: Floats
    intercept: float
    descent: Descent | None = None
    shortfall: str | None = None  # why the tolerance wasn't met, and the remedy
