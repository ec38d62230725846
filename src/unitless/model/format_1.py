"""Model files of format 1, as today's models that give the numbers they gave."""

from math import sqrt
from typing import Any, Literal

import msgspec
import numpy as np

from unitless.design.expressions import Input
from unitless.design.spec import DesignSpec
from unitless.design.terms import AnyTerm, Factor, Numeric
from unitless.model import regression as today
from unitless.model.inputs import Extent, Inputs
from unitless.model.linear import LinearModel, Uncertainty
from unitless.model.records import Matrix, Record
from unitless.model.scaling import Scaling
from unitless.names import distinct
from unitless.options.fitting import RegressorOptions
from unitless.scaling.scale import Scale
from unitless.spelling import Spelling
from unitless.tables.cells import Label


class _Number(Record, frozen=True, tag="numeric"):
    kind: Literal["number", "boolean", "date"]
    scale: Scale
    extent: Extent


class _FactorLevels(Record, frozen=True, tag="factor"):
    column: str
    numeric: bool
    reference: tuple[Label, ...]  # one level, or none in place of an intercept
    levels: tuple[Label, ...]


class _OldTerm(Record, frozen=True):
    name: str
    coef: float
    mean: float
    spread: float
    used: bool


class _OldInference(Record, frozen=True):
    """A row's leverage is (1 if centred + ‖whitening·z‖²) / weight, for z = (term − origin) /
    size."""

    whitening: list[list[float]]
    origin_leverage: float


class _OldModel(Record, frozen=True, tag="regressor"):
    options: RegressorOptions
    inputs: Inputs
    target: Scale
    target_extent: Extent
    target_spread: float
    features: tuple[_Number | _FactorLevels, ...]
    terms: tuple[_OldTerm, ...]
    intercept: float
    baseline: float
    rows: today.RowCounts
    left_out: tuple[today.LeftOut, ...]
    score: today.Score
    held_out: today.Score | None = None
    alpha: float = 0.0
    log_smearing: float = 0.0
    inference: _OldInference | None = None
    training: today.Training | None = None
    shortfall: str | None = None
    spelling: Spelling | None = None


class _OldDocument(Record, frozen=True):
    format: int
    fitted: _OldModel | Scaling


def migrate(text: bytes | str) -> today.Model | Scaling:
    old = msgspec.json.decode(text, type=_OldDocument).fitted
    try:
        with np.errstate(all="ignore"):
            return old if isinstance(old, Scaling) else _model(old)
    except (ArithmeticError, IndexError, TypeError, ValueError) as error:
        raise msgspec.ValidationError(f"its parts don't agree: {error}") from None


def _model(old: _OldModel) -> today.Model:
    centred, weight = old.options.fit_intercept, old.rows.weight
    design, columns, reported = _design(old)
    coef, means, stds, used = np.array([c[:4] for c in columns]).reshape(-1, 4).T
    centers = np.array([c[4] for c in columns])
    freedom = old.rows.used - int(used.sum()) - centred
    sigma = old.score.rmse * sqrt(weight / freedom) if freedom > 0 else None
    in_use, its_columns = design.subset(used > 0)

    vif: list[Any] = [None] * len(coef)
    stderr, uncertainty, intercept_stderr = vif, None, None
    if old.inference:
        kept = used.nonzero()[0]
        whitening = np.zeros((len(kept), len(coef)))
        for k, (row, numbers) in enumerate(zip(whitening, old.inference.whitening, strict=True)):
            row[kept[: k + 1]] = numbers
        origins = means * centred
        sizes = np.where(used, np.hypot(stds, means - origins), 1.0)
        vif = [each or None for each in np.square(whitening).sum(axis=0).tolist()]
        if sigma is not None:
            stderr = [
                v and sigma * sqrt(v / weight) / s for v, s in zip(vif, sizes.tolist(), strict=True)
            ]
            if centred:
                intercept_stderr = sigma * sqrt(old.inference.origin_leverage / weight)
            # Indicators were standardised too; today they are taken as they are.
            whitening = np.where(design.is_dense, whitening, whitening / sizes)
            root = np.c_[-whitening @ (origins * ~design.is_dense), whitening[:, its_columns]]
            root = np.vstack((np.eye(int(centred), root.shape[1]), root)) / sqrt(weight)
            uncertainty = Uncertainty(sigma, 1.0, freedom, Matrix(root), widens=False)

    coefs, used_means, used_stds = (tuple(v[its_columns].tolist()) for v in (coef, means, stds))
    linear = LinearModel(
        in_use, coefs, used_means, used_stds, old.baseline, centred,
        fills_gaps=old.options.missing == "mean", averages_unseen=False,
        log_smearing=old.log_smearing, uncertainty=uncertainty,
    )  # fmt: skip
    names = distinct([term.name for term in old.terms])
    estimates = tuple(
        today.Estimate(
            name, term.coef, term.mean, term.spread, term.used,
            design.terms[design.term_of_column[j]].name, columns[j][4], columns[j][5], stderr[j],
            vif[j],
        )
        for name, term, j in zip(names, old.terms, reported, strict=True)
    )  # fmt: skip
    shifts = centers - means * (design.is_dense & centred)
    old.options.unseen, held_out = "missing", old.held_out
    folds = min(old.options.cv, old.rows.used)
    same = "options inputs target target_extent target_spread intercept rows left_out score alpha"
    return today.Model(
        **{name: getattr(old, name) for name in f"{same} training spelling".split()},
        extents={f.scale.column: f.extent for f in old.features if isinstance(f, _Number)},
        terms=estimates,
        scaled_intercept=float(old.baseline - old.target.center + (coef * shifts).sum())
        / old.target.scale,
        linear=linear,
        observations=old.rows.used,
        intercept_stderr=intercept_stderr,
        inference=today.Inference("classical", freedom) if old.inference else None,
        held_out=today.HeldOut(held_out.rmse, held_out.r2, folds, "random") if held_out else None,
        shortfall=today.Shortfall("stalled", None, old.shortfall) if old.shortfall else None,
    )


def _design(old: _OldModel) -> tuple[DesignSpec, list[Any], list[int]]:
    """The terms; (coef, mean, std, used, center, scale) of each column, reference levels among
    them; and which of the columns the file listed."""
    terms: list[AnyTerm] = []
    columns: list[Any] = []
    reported: list[int] = []
    for feature in old.features:
        count, scaled = 1 if isinstance(feature, _Number) else len(feature.levels), (0.0, 1.0)
        own = old.terms[len(reported) : len(reported) + count]
        if isinstance(feature, _Number):
            scale, scaled = feature.scale, (feature.scale.center, feature.scale.scale)
            terms.append(Numeric(Input(scale.column, feature.kind), scale.method, scale.warp))
        else:
            rest = [max(1 - sum(term.mean for term in own), 0.0)] * len(feature.reference)
            columns += [(0.0, share, sqrt(share * (1 - share)), False, *scaled) for share in rest]
            source = Input(feature.column, "number" if feature.numeric else "text", as_levels=True)
            shares = (*rest, *(term.mean for term in own))
            terms.append(Factor(source, feature.reference + feature.levels, shares))
        reported += range(len(columns), len(columns) + count)
        columns += [(term.coef, term.mean, term.spread, term.used, *scaled) for term in own]
    design = DesignSpec(tuple(terms))
    names = [name for term in terms for name in term.column_names]
    if [names[j] for j in reported] != [term.name for term in old.terms]:
        raise ValueError("the terms aren't those of the features")
    return design, columns, reported
