"""What the parts of a model are made of."""

from msgspec import Struct

from unitless.kernels.compiler import Floats


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    """The base of the parts of a model."""


class Matrix:
    """The model file holds its rows without their trailing zeros."""

    def __init__(self, values: Floats) -> None:
        self.values = values
