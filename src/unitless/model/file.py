"""The model file: readable JSON that holds floats exactly, and no code."""

import os
from math import isfinite
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
import numpy as np

from unitless.atomic import atomic_write
from unitless.errors import ModelFileError, OptionError
from unitless.model.options import RegressorOptions, ScalerOptions
from unitless.model.regression import Model, Triangle
from unitless.model.scaling import Scaling

FORMAT = 1
LARGEST_FILE = 512 * 2**20  # a model of 5,000 terms takes about 400 MB

Fitted: TypeAlias = Model | Scaling


class _Version(msgspec.Struct):
    format: int


class _File(_Version, forbid_unknown_fields=True):
    fitted: Fitted


def save(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    text = msgspec.json.encode(_File(FORMAT, fitted), enc_hook=_rows_of)
    with atomic_write(path) as file:
        file.write(msgspec.json.format(text, indent=1) + b"\n")


def load(path: str | os.PathLike[str]) -> Fitted:
    try:
        if Path(path).stat().st_size > LARGEST_FILE:
            raise ModelFileError(f"{path} is over 512 MB, so it isn't a model file.")
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE)
        if (version := msgspec.json.decode(text, type=_Version).format) != FORMAT:
            raise ModelFileError(
                f"{path} has format {version}, and this version of unitless reads format {FORMAT}. "
                "Upgrade unitless."
            )
        fitted = msgspec.json.decode(text, type=_File, dec_hook=_triangle).fitted
        _validate(fitted)
    except OSError as error:
        raise ModelFileError(f"Can't read {path}: {error.strerror}. Check the path.") from None
    except (msgspec.MsgspecError, OptionError, RecursionError, UnicodeDecodeError) as error:
        raise ModelFileError(
            f"{path} isn't a whole model file ({error}). Give one that unitless saved, unedited."
        ) from None
    return fitted


def _rows_of(triangle: Triangle) -> list[list[float]]:
    return [row[: j + 1].tolist() for j, row in enumerate(triangle.matrix)]


def _triangle(_: type, data: Any) -> Triangle:
    rows = msgspec.convert(data, list[list[float]])
    if any(len(row) != j + 1 for j, row in enumerate(rows)):
        raise ValueError("the rows don't make a triangle")
    matrix = np.zeros((len(rows), len(rows)))
    for j, row in enumerate(rows):
        matrix[j, : j + 1] = row
    return Triangle(matrix)


def _validate(fitted: Fitted) -> None:
    """What types can't say: kernels don't check bounds, so the parts must agree."""
    options = msgspec.structs.asdict(fitted.options)
    names = fitted.inputs.names
    _require(0 < len(names) == len(set(names)), "the inputs aren't distinct")
    if isinstance(fitted, Scaling):
        ScalerOptions.checked(**options)
        _require(len(set(fitted.columns)) == len(fitted.columns), "a column is scaled twice")
        return
    RegressorOptions.checked(**options)
    terms, rows = fitted.terms, fitted.rows
    expected = [name for feature in fitted.features for name in feature.terms]
    _require([term.name for term in terms] == expected, "the terms aren't those of the features")
    columns = [feature.column for feature in fitted.features]
    _require(len(set(columns) & set(names)) == len(columns), "the features aren't the inputs")
    _require(rows.used > 0 and rows.weight > 0, "there are no training rows")
    _require(isfinite(sum(term.spread for term in terms)), "a spread is too large")
    if inference := fitted.inference:
        used = [term for term in terms if term.used]
        _require(len(inference.whitening.matrix) == len(used), "the inference is of other terms")
        _require(inference.origin_leverage >= 0, "a leverage is negative")


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise msgspec.ValidationError(fault)
