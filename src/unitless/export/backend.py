"""What a language must offer for models and warps to be written in it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, TypeAlias, TypeVar

from unitless.kernels.compiler import Floats

Node = TypeVar("Node")
Operator: TypeAlias = Literal["+", "-", "*", "/"]


class Column(NamedTuple):
    name: str
    kind: Literal["number", "boolean", "date", "text"]


@dataclass(frozen=True)
class Value(Generic[Node]):
    """A double for each row. Arithmetic on it is written down, not done."""

    math: "Backend[Node]"
    node: Node

    def __add__(self, other: "Value[Node] | float") -> "Value[Node]":
        return self if other == 0 else self.math.arithmetic(self, "+", other)

    def __sub__(self, other: "Value[Node] | float") -> "Value[Node]":
        return self if other == 0 else self.math.arithmetic(self, "-", other)

    def __mul__(self, other: "Value[Node] | float") -> "Value[Node]":
        return self if other == 1 else self.math.arithmetic(self, "*", other)

    def __truediv__(self, other: "Value[Node] | float") -> "Value[Node]":
        return self if other == 1 else self.math.arithmetic(self, "/", other)

    def __neg__(self) -> "Value[Node]":
        return self * -1.0

    __radd__ = __add__
    __rmul__ = __mul__


class Backend(ABC, Generic[Node]):
    """The `math` of a warp's `apply`, and the reading of columns. Missing stays missing."""

    @abstractmethod
    def constant(self, number: float) -> Value[Node]: ...

    @abstractmethod
    def read(self, column: Column) -> Value[Node]:
        """Booleans as 0 or 1, and dates as days since 1970."""

    @abstractmethod
    def look_up(self, column: Column, effects: Mapping[str, float]) -> Value[Node]:
        """The effect of each cell's text; missing for any other."""

    @abstractmethod
    def match(self, x: Value[Node], effects: Mapping[float, float]) -> Value[Node]:
        """The effect of each number; missing for any other."""

    @abstractmethod
    def fill(self, column: Column, filling: float, x: Value[Node]) -> Value[Node]:
        """`filling` where the column's cell is missing, and x elsewhere."""

    @abstractmethod
    def at_least(self, x: Value[Node], lowest: float) -> Value[Node]:
        """Missing where x is below `lowest`."""

    @abstractmethod
    def arithmetic(
        self, x: Value[Node], operator: Operator, y: Value[Node] | float
    ) -> Value[Node]: ...

    @abstractmethod
    def clip(self, x: Value[Node], low: float, high: float | None = None) -> Value[Node]: ...

    @abstractmethod
    def call(self, function: Literal["log", "exp", "tanh"], x: Value[Node]) -> Value[Node]: ...

    @abstractmethod
    def arctan(self, x: Value[Node]) -> Value[Node]: ...

    @abstractmethod
    def interpolate(self, x: Value[Node], knots: Floats, values: Floats) -> Value[Node]: ...

    def maximum(self, x: Value[Node], low: float) -> Value[Node]:
        return self.clip(x, low)

    def log(self, x: Value[Node]) -> Value[Node]:
        return self.call("log", x)

    def exp(self, x: Value[Node]) -> Value[Node]:
        return self.call("exp", x)

    def log1p(self, x: Value[Node]) -> Value[Node]:
        """log(1 + x), plus what rounding 1 + x lost."""
        rounded = x + 1 + 1e-300  # never 0, whose logarithm stops a query
        return self.log(rounded) + (x - (rounded - 1)) / rounded

    def expm1(self, x: Value[Node]) -> Value[Node]:
        """An identity with no subtraction, so no digits are lost near 0."""
        return self.call("tanh", x / 2) * (self.exp(x) + 1)
