"""A fitted model or scaler as an SQL query or an ONNX graph."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from unitless.errors import MissingExtraError
from unitless.model.regression import Model
from unitless.model.scaling import Scaling

if TYPE_CHECKING:
    from onnx import ModelProto

__all__ = ["to_onnx", "to_sql"]


def to_sql(fitted: Model | Scaling, dialect: str, table: str = "data") -> str:
    """A `SELECT` that scales the columns of `table`, or adds a model's `prediction` to them.

    >>> import unitless as ul
    >>> print(to_sql(ul.Scaler().fit([[1], [5]]).fitted_, "duckdb", "shop.sales"))
    SELECT
      (NULLIF(CAST("sales"."x1" AS DOUBLE), 'NaN') - 3.0e0) / 2.0e0 AS "x1"
    FROM "shop"."sales"
    """
    _require("sqlglot", extra="sql")
    from unitless.export.sql import query

    return query(fitted, dialect, table)


def to_onnx(fitted: Model | Scaling) -> "ModelProto":
    """A graph in double precision: one matrix input after an array, one a column after a frame.

    >>> import unitless as ul
    >>> graph = to_onnx(ul.Regressor().fit(*ul.datasets.house_prices()).fitted_).graph
    >>> graph.input[0].name, graph.output[0].name
    ('X', 'prediction')
    """
    _require("onnx", extra="onnx")
    from unitless.export.graph import graph_of

    return graph_of(fitted)


def _require(library: str, extra: str) -> None:
    if find_spec(library) is None:
        raise MissingExtraError(
            f'Exporting to {extra.upper()} needs {library}. Run `pip install ".[{extra}]"` in '
            f"your clone of unitless, or `pip install {library}`."
        )
