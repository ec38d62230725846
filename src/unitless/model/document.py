"""The model file: readable JSON that holds floats exactly, and no code."""

import os
from math import isfinite
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
import numpy as np

from unitless.atomic import atomic_write
from unitless.design.spec import DesignSpec
from unitless.design.terms import Interaction
from unitless.errors import ModelFileError, OptionError
from unitless.model import format_1
from unitless.model.encoding import Encoding
from unitless.model.level_effects import Packed
from unitless.model.linear import LinearModel
from unitless.model.records import Matrix
from unitless.model.regression import Model, ModelSet
from unitless.model.scaling import Scaling
from unitless.options.declaration import checked
from unitless.scaling.methods import require_methods
from unitless.summaries.levels import Levels

FORMAT = 2
LARGEST_FILE = 512 * 2**20  # a model of 5,000 terms takes about 400 MB

Fitted: TypeAlias = Encoding | Model | ModelSet | Scaling


class _Version(msgspec.Struct):
    format: int


class _Document(_Version, forbid_unknown_fields=True):
    fitted: Fitted


def encode(fitted: Fitted) -> bytes:
    return msgspec.json.encode(_Document(FORMAT, fitted), enc_hook=_written)


def decode(text: bytes | str, source: object) -> Fitted:
    """A document of any format so far. `source` names it in errors."""
    fitted: Fitted
    try:
        version = msgspec.json.decode(text, type=_Version).format
        if version == 1:
            fitted = format_1.migrate(text)
        elif version == FORMAT:
            fitted = msgspec.json.decode(text, type=_Document, dec_hook=_read).fitted
        else:
            raise ModelFileError(
                f"{source} has format {version}, and this version of unitless reads formats up to "
                f"{FORMAT}. Upgrade unitless."
            )
        return _with_whole_classes(_validated(fitted))
    except (msgspec.MsgspecError, OptionError, RecursionError) as error:
        raise _damaged(source, error) from None


def save(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    text = encode(fitted)
    if len(text) < LARGEST_FILE // 4:  # a line for each number would make a large model too large
        text = msgspec.json.format(text, indent=1)
    if len(text) >= LARGEST_FILE:
        raise ModelFileError("The model would take over 512 MB. Fit it with fewer terms.")
    with atomic_write(path) as file:
        file.writelines((text, b"\n"))


def load(path: str | os.PathLike[str]) -> Fitted:
    try:
        if Path(path).stat().st_size > LARGEST_FILE:
            raise ModelFileError(f"{path} is over 512 MB, so it isn't a model file.")
        with Path(path).open(encoding="utf-8-sig") as file:
            return decode(file.read(LARGEST_FILE), path)
    except OSError as error:
        raise ModelFileError(f"Can't read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError as error:
        raise _damaged(path, error) from None


def _damaged(source: object, cause: Exception) -> ModelFileError:
    return ModelFileError(
        f"{source} isn't a whole model file ({cause}). Give one that unitless saved, unedited."
    )


def _written(part: Matrix | Packed | Levels) -> Any:
    if isinstance(part, Levels):
        return part.names
    if isinstance(part, Packed):
        return _Binary(part.values.shape, part.values.astype("<f8", copy=False).tobytes())
    rows = [np.trim_zeros(row, "b").tolist() for row in part.values]
    return {"columns": part.values.shape[1], "rows": rows}


def _read(kind: type, data: Any) -> Matrix | Packed | Levels:
    if kind is Levels:
        levels = Levels.of_names(names := msgspec.convert(data, list[str | None]))
        _require(len(levels) == len(names), "a level is listed twice")
        return levels
    if kind is Packed:
        given = msgspec.convert(data, _Binary)
        values = np.frombuffer(given.float64, "<f8").reshape(given.shape).astype(float)
        _require(bool(np.isfinite(values).all()), "a number isn't finite")
        return Packed(values)
    return _matrix(data)


class _Binary(msgspec.Struct, forbid_unknown_fields=True):
    shape: tuple[int, ...]
    float64: bytes  # little-endian, row by row, in base64


class _Rows(msgspec.Struct, forbid_unknown_fields=True):
    columns: int
    rows: list[list[float]]


def _matrix(data: Any) -> Matrix:
    given = msgspec.convert(data, _Rows)
    _require(0 <= given.columns * max(len(given.rows), 1) <= 2**26, "a matrix is too large")
    values = np.zeros((len(given.rows), given.columns))
    for row, numbers in zip(values, given.rows, strict=True):
        row[: len(numbers)] = numbers
    return Matrix(values)


def _validated(fitted: Fitted) -> Fitted:
    """What types can't say: kernels don't check bounds, so the parts must agree."""
    if isinstance(fitted, ModelSet):
        members: Any = tuple(map(_validated, fitted.members))
        shared = {(each.inputs, each.classes, each.options.family) for each in members}
        _require(len(members) > 1 and len(shared) == 1, "the models don't belong together")
        return ModelSet(members)
    fitted = msgspec.structs.replace(fitted, options=checked(type(fitted.options), fitted.options))
    names = fitted.inputs.names
    _require(0 < len(names) == len(set(names)), "the inputs aren't distinct")
    if isinstance(fitted, Encoding):
        _validate_encoding(fitted)
        return fitted
    if isinstance(fitted, Scaling):
        require_methods(fitted.options.method)
        _require(len(set(fitted.columns)) == len(fitted.columns), "a column is scaled twice")
        _require(fitted.rows > 0 or not fitted.extents, "there are no training rows")
        rank, axis = fitted.dimensions, fitted.options.axis or 0
        _require(-rank <= axis < rank <= 64, "the axis isn't one of the array's")
        return fitted
    require_methods(fitted.options.scaling)
    rows = fitted.rows
    _require(rows.used > 0 and min(rows.weight, rows.unit_weight) > 0, "there are no training rows")
    _require(isinstance(fitted.options.cv, int), "cv isn't a number")
    _require(all(term.scale > 0 for term in fitted.terms), "a scale isn't positive")
    for linear in (*fitted.linears, *(relation.residual for relation in fitted.relations)):
        _require(
            {each.column for each in linear.design.inputs} <= set(names), "an input is unknown"
        )
        _validate_linear(linear)
    measured = {each.column for each in fitted.needed if not each.as_levels}
    _require(measured <= fitted.extents.keys(), "an input has no range")
    return fitted


def _with_whole_classes(fitted: Fitted) -> Fitted:
    if isinstance(fitted, Model | ModelSet):
        family, classes = fitted.options.family, fitted.classes
        has_likelihood = {each.likelihood is not None for each in fitted.members}
        _require(
            has_likelihood == {family != "gaussian"} and family != "auto",
            "the family isn't that of the fit",
        )
        count = 1 + len(fitted.members) if family == "binomial" else 0
        _require(len(classes) == len(set(classes)) == count, "the classes aren't those of the fit")
    return fitted


def _validate_encoding(encoding: Encoding) -> None:
    require_methods(encoding.options.method)
    _validate_design(design := encoding.design)
    columns = {each.column for each in design.inputs}
    _require(bool(columns) and columns <= set(encoding.inputs.names), "an input is unknown")
    measured = {each.column for each in design.numeric_inputs}
    _require(measured <= encoding.extents.keys(), "an input has no range")
    _require(encoding.rows > 0, "there are no training rows")
    _require(len(encoding.scales) == len(encoding.number_names), "the scales aren't the terms'")
    is_finite = (each.scale > 0 and isfinite(each.fill) for each in encoding.scales)
    _require(all(is_finite), "a scale isn't positive")
    _require(encoding.fits_in_memory, "the matrix is too wide")


def _validate_design(design: DesignSpec) -> None:
    for factor in (factor for term in design.terms for factor in term.factors):
        shares = factor.shares
        _require(0 < len(factor.levels) == len(shares) and sum(shares) > 0, "a factor is empty")


def _validate_linear(linear: LinearModel) -> None:
    _validate_design(design := linear.design)
    for term in (each for each in design.sparse_terms if isinstance(each, Interaction)):
        _require(len(term.fills) == len(term.number_names), "the fills aren't those of the term")
    lengths = {len(linear.coef), len(linear.means), len(linear.stds)}
    _require(lengths == {design.width}, "the coefficients aren't those of the terms")
    _require(isfinite(sum(linear.stds)), "a spread is too large")
    _require((design.absorbed is None) == (linear.absorbed is None), "levels lack their effects")
    if design.absorbed and (levels := linear.absorbed):
        rows, weights = len(design.absorbed.levels) + 1, levels.weights.values
        is_whole = weights.shape == levels.effects.values.shape == (rows,)
        if linear.uncertainty or levels.deviations:
            is_whole &= bool(
                levels.deviations and levels.deviations.values.shape == (rows, 1 + design.width)
            )
        _require(is_whole, "the effects aren't those of the levels")
        _require(weights.min() == weights[-1] == 0 < weights.max(), "the levels have no weight")
    if known := linear.uncertainty:
        _require(known.root.values.shape[1] == 1 + design.width, "the inference is of other terms")
        if known.correlations:
            square = (int(design.is_dense.sum()),) * 2
            _require(known.correlations.values.shape == square, "the correlations are of others")


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise msgspec.ValidationError(fault)
