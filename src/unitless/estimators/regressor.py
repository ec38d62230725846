"""`Regressor`: linear regression that takes and gives raw units."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from unitless.errors import DataError, OptionError, warn_of
from unitless.estimators.base import Estimator
from unitless.estimators.linear_base import LinearEstimator
from unitless.fitting.incremental import extend_regression
from unitless.fitting.plan import takes_one_pass
from unitless.kernels.compiler import Floats
from unitless.model.evaluation import evaluate_on
from unitless.model.joint import JointPredictor, output_names
from unitless.model.predictor import Predictor
from unitless.model.regression import HeldOut, Model, Score, Training
from unitless.notices import Notice, counted
from unitless.options.fitting import RegressorOptions
from unitless.tables.inputs import is_dask, one_target, with_targets


class Regressor(RegressorMixin, LinearEstimator, RegressorOptions):  # type: ignore[misc]
    """Linear regression that carries its scaling, so its answers don't depend on the units.

    Text becomes indicator terms, booleans 0 or 1, and dates days. Whatever is dropped, filled in
    or left out is named in a warning and in `summary()`.

    Parameters
    ----------
    scaling
        What `Scaler` takes. Affine methods all give the same unpenalised model; others change it.
    formula
        The terms, as in R: 'log(price) ~ spline(area, 4) + town * rooms'. With a left side, `fit`
        and `score` need no y.
    family
        'poisson' for counts and 'gamma' for positive amounts, both with a log link.
    solver
        'exact' is least squares. 'gd' is gradient descent on the rows, for very wide tables.
    target_scaling
        An affine method, 'log' or 'log1p'. Predictions come back in the target's units.
    fit_intercept
        Without an intercept nothing is centred, and R² is uncentred.
    categorical
        Columns, by name or position, whose values are levels.
    missing
        'auto' estimates from the complete rows, and still predicts every row. 'mean' fills
        features in, 'drop' skips incomplete rows, and 'error' refuses them.
    unseen
        A level that training didn't see gets the 'average' effect, a 'missing' prediction, or
        an 'error'.
    weight_type
        Only the ratios of 'relative' weights matter. A 'count' says how many rows one stands for.
    alpha, l1_ratio
        The penalty of scikit-learn's `ElasticNet` on the scaled coefficients. 'cv' chooses alpha.
    cv
        The number of folds for the held-out error, or 0; or any scikit-learn splitter.
    groups
        One or two columns. Rows with the same value are held out together, and errors clustered.
    time, lags
        A column in which rows are held out forward. Errors are Newey–West, over `lags` steps.
    vcov
        'classical', 'hc1' or 'hc3' standard errors. 'auto' follows `groups` and `time`.
    learning_rate
        A number gives the textbook's plain descent. 'auto' needs no tuning and can't diverge.
    batch_size, max_epochs, tol
        Descent stops after `max_epochs`, or within `tol` of the exact scaled coefficients.
    random_state
        Seeds the folds and the order of descent.

    Examples
    --------
    >>> from unitless.datasets import house_prices
    >>> model = Regressor().fit(*house_prices())
    >>> model.coef_.round()
    array([-2.,  5.])
    """

    _OPTIONS = RegressorOptions

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to the rows of X. `weight_type` says what `sample_weight` means.

        A y of several columns gives each the model that it would get alone.

        >>> Regressor().fit([[1], [2], [4]], [3, 5, 9]).intercept_
        1.0
        """
        source, options = self._labelled(X, y, sample_weight), self._options()
        if options.family in ("auto", "binomial"):
            fact = "{family:--family} is for the command line."
            raise OptionError(Notice("bad_option", fact, "Use Classifier.", family=options.family))
        fit = self._fit(source, options, X, y)
        folds = fit.scanned.plan.folds
        can_go_on = (
            isinstance(fit.draft, Model)
            and fit.scanned.plan.takes_one_pass
            and isinstance(options.cv, int)  # the plan has a number in place of a splitter
            and (folds is None or folds.scheme == "random")
        )
        self._started_with = vars(options)
        self._progress = fit.scanned._replace(evidence=None) if can_go_on else None
        warn_of(fit.notices)
        return self

    @available_if(Estimator._is_incremental)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows: the result is that of `fit` on all so far.

        Not offered with options that read the rows twice: descent, a log target, robust errors,
        `groups`, `time`, the robust, power and rank methods, and a formula's splines or scalings.

        >>> Regressor().partial_fit([[1], [2]], [3, 5]).partial_fit([[4]], [9]).coef_
        array([2.])
        """
        if isinstance(self._fitted, Model) and (factor := self._fitted.linear.design.absorbed):
            raise OptionError(
                f"partial_fit can't add to a fit that absorbed {factor.name!r}. Fit again on all "
                "the rows, which may be a Dask frame."
            )
        options = self._continued()
        fit = extend_regression(
            one_target(self._labelled(X, y, sample_weight, reads_all=True)), options, self._progress
        )
        self._fitted, self._complete = fit.draft, fit.complete
        self._progress = fit.scanned._replace(evidence=None)
        warn_of(fit.notices)
        return self

    def predict(self, X: Any) -> Any:
        """Raw units in, raw units out. Gives a `RangeWarning` for input that looks like another.

        >>> Regressor().fit([[1], [2], [4]], [3, 5, 9]).predict([[3]])
        array([7.])
        """
        fitted = self._draft
        predictor = Predictor.of(fitted) if isinstance(fitted, Model) else JointPredictor(fitted)
        return self._lazily(X, predictor, output_names(fitted)) if is_dask(X) else predictor(X)

    def predict_interval(self, X: Any, level: float = 0.95, sample_weight: Any = None) -> Any:
        """For each row, the lower and upper end of where a new observation should fall.

        That is one of average weight, or of 1 if weights were counts, unless weights are given.

        >>> model = Regressor().fit([[1], [2], [3], [4], [5]], [3.1, 4.9, 7.2, 8.8, 11.0])
        >>> model.predict_interval([[3]]).round(1)
        array([[6.4, 7.6]])
        """
        fitted = self.fitted_
        predictor = (
            Predictor(fitted, level) if isinstance(fitted, Model) else JointPredictor(fitted, level)
        )
        if not is_dask(X):
            return predictor(X, sample_weight)
        if fitted.members[1:]:
            raise OptionError("Intervals for several targets can't be lazy. compute() X first.")
        if not isinstance(sample_weight, int | float | None):
            raise OptionError("With Dask, give one number as sample_weight, or compute() X first.")
        return self._lazily(X, predictor, ["lower", "upper"], sample_weight)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R² of the predictions, over every row that has a target; for several, their mean.

        A row without a prediction counts as if the training mean had been guessed.

        >>> Regressor().fit([[1], [2], [4]], [3, 5, 9]).score([[0], [3], [5]], [1, 7, None])
        1.0
        """
        source, members = self._labelled(X, y, sample_weight, quiet=True), self._draft.members
        if len(source.schema.targets) != len(members):
            raise DataError(
                f"y has {counted(len(source.schema.targets), 'column')}, but the model has "
                f"{counted(len(members), 'target')}. Give a column for each."
            )
        names, order = [each.name for each in source.schema.targets], range(len(members))
        if sorted(names) == sorted(each.target.column for each in members):
            order = [names.index(each.target.column) for each in members]  # type: ignore[assignment]
        scores, notices = [], []
        for model, k in zip(members, order, strict=True):
            errors, observed = evaluate_on(model, with_targets(source, [k]))
            notices += Predictor.of(model).notices(observed)
            score = errors.score if errors.rows > 1 else Score(np.nan, np.nan)
            # Of a constant target, as scikit-learn has it.
            scores.append(float(score.rmse == 0) if score.r2 is None else score.r2)
        warn_of(dict.fromkeys(notices))
        return float(np.mean(scores))

    @property
    def residual_error_(self) -> Any:
        return self._each(lambda model: model.residual_error)

    @property
    def scaled_coef_(self) -> Any:
        """What the neuron learnt: the weights of the scaled terms, for the scaled target."""
        return self._stacked(self._by_term(lambda model: model.scaled_coef, 0.0), 0.0)

    @property
    def scaled_intercept_(self) -> Any:
        return self._each(lambda model: model.scaled_intercept)

    @property
    def r2_(self) -> Any:
        """On the training rows. NaN if the target is constant."""
        return self._each(lambda model: _r2(model.score), fitted=self._draft)

    @property
    def cv_r2_(self) -> Any:
        return self._each(lambda model: _r2(_held_out(model)), fitted=self._draft)

    @property
    def cv_rmse_(self) -> Any:
        return self._each(lambda model: _held_out(model).rmse, fitted=self._draft)

    @property
    def cv_mae_(self) -> Any:
        """Of a large table it may be estimated from a sample, as `summary()` then says. NaN once
        `partial_fit` has added rows."""
        return self._each(
            lambda model: np.nan if (error := _held_out(model).mae) is None else error
        )

    @property
    def loss_curve_(self) -> Floats:
        """½·MSE in the target's units, at each of `loss_steps_`."""
        return np.array(self._training().losses)

    @property
    def loss_steps_(self) -> Any:
        return np.array(self._training().steps)

    @property
    def n_epochs_(self) -> int:
        return self._training().epochs

    def _training(self) -> Training:
        if not (isinstance(self.fitted_, Model) and self.fitted_.training):
            raise AttributeError("Only a fit of one target with solver='gd' has a loss curve.")
        return self.fitted_.training

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.family in ("poisson", "gamma")
        return tags

    def _takes_one_pass(self, options: RegressorOptions) -> bool:
        return takes_one_pass(options)


def _held_out(model: Model) -> HeldOut:
    if not model.held_out:
        raise AttributeError("Only a fit with cv=5, or other folds, has a held-out error.")
    return model.held_out


def _r2(score: Score) -> float:
    return np.nan if score.r2 is None else score.r2
