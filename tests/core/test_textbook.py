import numpy as np
import pytest
from numpy.testing import assert_allclose

import unitless as ul


def chapter(shared_data, name):
    with np.load(shared_data / "textbook" / f"{name}.npz") as file:
        return file["data"], file["label"].ravel()


@pytest.fixture
def flats(shared_data):
    return chapter(shared_data, "ch05")


def test_normal_equation(flats):
    model = ul.Regressor().fit(*flats)
    assert_allclose(model.coef_, [-2.0184092853092226, 5.055333475112755], rtol=1e-12)
    assert_allclose(model.intercept_, 46.235258613837644, rtol=1e-12)
    assert_allclose(model.predict([[15, 93]]), 486.1051325196855, rtol=1e-12)


def test_previous_chapter(shared_data):
    model = ul.Regressor("none").fit(*chapter(shared_data, "ch04"))
    assert_allclose([model.coef_[0], model.intercept_], [2.056827, 2.965434], atol=5e-7)


def test_scaled_table(flats):
    first = [[0.40331, 0.25316], [0.67448, 0.43038], [0.83416, 0.07595], [0.15927, 0.46835]]
    assert_allclose(ul.Scaler("minmax").fit_transform(flats[0])[:4], first, atol=5e-6)


def test_optimum_on_scaled_features(flats):
    model = ul.Regressor("minmax", solver="gd").fit(*flats)
    assert_allclose(model.scaled_coef_, [-40.2533, 399.3713], atol=5e-4)
    assert_allclose(model.scaled_intercept_, 244.3616, atol=5e-4)
    assert_allclose(model.loss_curve_[-1], 380.5928, atol=5e-5)
    assert 36_000 < model.scaled_coef_ @ [15, 93] + model.scaled_intercept_ < 38_000


def test_raw_features_diverge(flats):
    with pytest.raises(ul.DivergenceError, match="x2"):
        ul.Regressor("none", solver="gd", learning_rate=0.1, batch_size=1).fit(*flats)


def test_scaled_features_settle_and_wobble(flats):
    model = ul.Regressor("minmax", solver="gd", learning_rate=0.1, batch_size=1, max_epochs=10)
    with pytest.warns(ul.ConvergenceWarning):
        model.fit(*flats)
    settled = model.loss_curve_[model.loss_steps_ >= 1000]
    assert settled.min() > 380.59
    assert np.median(settled) < 480


def test_generated_flats_follow_the_law():
    model = ul.Regressor().fit(*ul.datasets.house_prices(200_000))
    assert_allclose([*model.coef_, model.intercept_], [-2, 5, 50], rtol=0.02)
