"""Residuals against predictions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from unitless.model.regression import Model
from unitless.plot import style
from unitless.plot.evidence import PREDICTED, RESIDUAL, Evidence, gather
from unitless.plot.subject import fitted_model, labelled_rows

_DOTS = 4000
_BANDS, _ROWS_A_BAND = 20, 50


def residuals(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Actual minus predicted, in the target's units, with their mean and spread along the way.

    A level band around zero is a good fit. A bend asks for a non-linear scaling, and a funnel for
    a log target. Of many rows it shows a sample, and the largest misses of all.

    >>> import unitless as ul
    >>> X, y = ul.datasets.house_prices()
    >>> ul.plot.residuals(ul.Regressor().fit(X, y), X, y).get_xlabel()
    'predicted y'
    """
    fitted = fitted_model(model)
    evidence = gather(fitted, labelled_rows(X, y))
    axes: Axes = style.panels(ax)[0]
    draw_residuals(axes, fitted, evidence)
    return axes


def draw_residuals(ax: Axes, model: Model, evidence: Evidence) -> None:
    glimpse, name = evidence.glimpse, style.short(model.target.column, 24)
    predicted, misses = glimpse.columns[PREDICTED], glimpse.columns[RESIDUAL]
    size, alpha = (18, 0.8) if glimpse.rows < 300 else (7, 0.35)
    dots = predicted[:_DOTS], misses[:_DOTS]
    ax.scatter(*dots, size, style.BLUE, alpha=alpha, linewidths=0, rasterized=glimpse.rows > 300)
    ax.axhline(0, color=style.GREY, lw=0.8)
    if (count := min(len(misses) // _ROWS_A_BAND, _BANDS)) > 2:
        bands = np.array_split(np.argsort(predicted), count)
        middles = [np.median(predicted[band]) for band in bands]
        ax.plot(middles, [misses[band].mean() for band in bands], color=style.ORANGE, label="mean")
        edges = np.array([np.quantile(misses[band], (0.05, 0.95)) for band in bands])
        lower, _ = ax.plot(middles, edges, "--", color=style.ORANGE, lw=1)
        lower.set_label("middle 90 %")
        if glimpse.rows > _DOTS:
            ax.scatter(*evidence.worst, 16, "black", marker="x", lw=0.8, label="largest misses")
        low, high = ax.get_ylim()
        ax.set_ylim(low, high + (high - low) / 10)  # room for the legend
        ax.legend(loc="upper center", ncols=3, frameon=False, fontsize="small")
    style.count_in_thousands(ax.xaxis, *ax.get_xlim())
    style.count_in_thousands(ax.yaxis, *ax.get_ylim(), ticks=7)
    style.label(ax.xaxis, f"predicted {name}")
    style.label(ax.yaxis, f"actual − predicted {name}")
    sampled = f" ({len(dots[0]):,} of {glimpse.rows:,} rows)" * (len(dots[0]) < glimpse.rows)
    style.title(ax, f"What the model misses{sampled}")
    style.tidy(ax)
