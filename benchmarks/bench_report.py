"""The report beside its own pictures, and a picture beside Matplotlib drawing every row."""

import io
import tempfile
from pathlib import Path

from matplotlib.figure import Figure

import unitless as ul
from benchmarks.data import label, regression
from benchmarks.harness import Case, Peer


def saved(draw, panels=1):
    figure = Figure((5.2 * panels, 4.2), layout="constrained")
    draw(figure.subplots(1, panels))
    figure.savefig(io.BytesIO(), format="png")


def report(rows, columns, cv, path):
    X, y = regression(rows, columns)
    model = ul.Regressor(cv=cv).fit(X, y)

    def pictures():
        saved(lambda ax: ul.plot.residuals(model, X, y, ax))
        saved(lambda ax: ul.plot.coefficients(model, ax))
        saved(lambda ax: ul.plot.plane(model, X, y, ax), 2)
        saved(lambda ax: ul.plot.distributions(model, X, ax), 2)

    shape = label(rows, columns, "" if cv else "fitted without `cv`")
    peer = Peer("its pictures, as PNG", pictures, 0.8)
    return Case("HTML report", shape, lambda: ul.report(model, X, y, path), [peer])


def residuals(rows, columns):
    X, y = regression(rows, columns)
    model = ul.Regressor().fit(X, y)

    def every_row(ax):
        predicted = model.predict(X)
        ax.plot(predicted, y - predicted, ",")

    def ours():
        saved(lambda ax: ul.plot.residuals(model, X, y, ax))

    peer = Peer("Matplotlib, a pixel for each row", lambda: saved(every_row))
    return Case("Residual plot", label(rows, columns), ours, [peer])


def cases():
    with tempfile.TemporaryDirectory() as folder:
        for columns, cv in [(2, 5), (20, 5), (20, 0)]:
            yield report(1_000_000, columns, cv, Path(folder) / "report.html")
    yield residuals(10_000_000, 2)
