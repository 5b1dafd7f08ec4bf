import pickle

import numpy as np
import pytest
import scipy.sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import rbm_core as rc
from rbm_core.diagnosis import relative_loss
from rbm_core.sklearn import RBMTransformer, from_bernoulli_rbm

ROWS, PARTS = rc.datasets.planted_parts(600, 30, 5, 6, n_active=1.5)
pytestmark = pytest.mark.filterwarnings("ignore:The machine")  # the runs are short


RANDOM = {
    f"check_sample_weight_equivalence_on_{kind}_data": "Rows are drawn by weight, at random."
    for kind in ("dense", "sparse")
}


@parametrize_with_checks([RBMTransformer(4, epochs=2)], expected_failed_checks=lambda _: RANDOM)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_a_pipeline():
    labels = ROWS @ PARTS[0] >= 5
    pipeline = make_pipeline(RBMTransformer(epochs=15), LogisticRegression())
    search = GridSearchCV(pipeline, {"rbmtransformer__n_hidden": [1, 12]}, cv=2).fit(ROWS, labels)
    assert search.best_params_ == {"rbmtransformer__n_hidden": 12}
    assert search.best_score_ > 0.93


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_binarize_is_strict_and_the_machine_is_that_of_train(dtype):
    expected = rc.train(ROWS, 5, epochs=3, seed=4).model
    limit = 3 if dtype == np.uint8 else 0.1
    grey = (limit + ROWS).astype(dtype)
    for data in (grey, scipy.sparse.csr_array(grey)):
        fitted = RBMTransformer(5, binarize=limit, epochs=3, random_state=4).fit(data)
        np.testing.assert_array_equal(fitted.rbm_.weights, expected.weights)
        np.testing.assert_array_equal(fitted.transform(data), expected.hidden_mean(ROWS))
    with pytest.raises(ValueError, match="0/1 or ±1"):
        RBMTransformer(binarize=None).fit(grey)


def test_partial_fit_goes_on_learning_even_through_a_pickle():
    learner, losses = RBMTransformer(12), []
    for _ in range(3):
        for batch in np.split(np.tile(ROWS, (80, 1)), 40):
            learner.partial_fit(batch)
        learner = pickle.loads(pickle.dumps(learner))
        losses.append(relative_loss(learner.rbm_, ROWS).value)
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < 1 / 3


@pytest.mark.parametrize("hidden", ["relu", "bernoulli"])
@pytest.mark.parametrize("n_lots", [1, 5])
def test_thirty_passes_of_partial_fit_come_close_to_fit(hidden, n_lots):
    learner, train, test = RBMTransformer(12, hidden=hidden), ROWS[:400], ROWS[400:]
    for lot in np.split(train, n_lots) * 30:
        learner.partial_fit(lot)
    whole = RBMTransformer(12, hidden=hidden, epochs=30).fit(train)
    assert relative_loss(learner.rbm_, test).value < 1.5 * relative_loss(whole.rbm_, test).value


def test_partial_fit_keeps_what_fit_learnt():
    learner = RBMTransformer(12, epochs=30).fit(ROWS)
    before = learner.score(ROWS)
    assert learner.partial_fit(ROWS[:1]).score(ROWS) == pytest.approx(before, rel=0.1)
    with pytest.raises(ValueError, match="cannot change"):
        learner.set_params(n_hidden=3).partial_fit(ROWS)


def test_a_bernoulli_rbm_converts_with_equal_free_energies():
    theirs = BernoulliRBM(7, n_iter=2, random_state=0)
    with pytest.raises(NotFittedError):
        from_bernoulli_rbm(theirs)
    ours = from_bernoulli_rbm(theirs.fit(ROWS))
    np.testing.assert_allclose(ours.free_energy(ROWS), theirs._free_energy(ROWS), rtol=1e-9)
    np.testing.assert_allclose(ours.hidden_mean(ROWS), theirs.transform(ROWS), rtol=1e-9)
