"""The RBM as a scikit-learn transformer, and scikit-learn's own RBM as one of ours."""

import math
from typing import Any, Self

import numpy as np

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    error.add_note("rbm_core.sklearn needs scikit-learn: pip install scikit-learn")
    raise

from ._util.arrays import Array
from .encoding import as_binary
from .layers import Bernoulli, Kind
from .likelihood import pseudo_log_likelihood
from .model import RBM
from .table import Data, LabelledData, as_table
from .training import train
from .training.api import N_HIDDEN
from .training.incremental import Stream, learn_more
from .training.rule import Penalty

__all__ = ["RBMTransformer", "from_bernoulli_rbm"]


class RBMTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learn an RBM, and describe each row by the means of its hidden units.

    Parameters
    ----------
    n_hidden, hidden, epochs, batch_size, n_chains, learning_rate, penalty, device, progress
        As for `rbm_core.train`.
    binarize
        A value is on if it is *above* this, as in scikit-learn's BernoulliNB. With None, the data
        must be 0/1 or ±1.
    n_categories
        If given, the values are codes from 0 to this less one, and ``binarize`` is not used.
    random_state
        A whole number is the ``seed`` of `rbm_core.train`.

    Attributes
    ----------
    rbm_
        The fitted `rbm_core.RBM`.
    components_
        Its features, (n_hidden, n_features), with a last axis more for categories.
    """

    def __init__(
        self,
        n_hidden: int = N_HIDDEN,
        *,
        hidden: Kind | None = None,
        binarize: float | None = 0.0,
        n_categories: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        n_chains: int = 100,
        learning_rate: float | None = None,
        penalty: float | Penalty | None = None,
        random_state: Any = 0,
        device: str = "cpu",
        progress: bool = False,
    ) -> None:
        self.n_hidden = n_hidden
        self.hidden = hidden
        self.binarize = binarize
        self.n_categories = n_categories
        self.epochs = epochs
        self.batch_size = batch_size
        self.n_chains = n_chains
        self.learning_rate = learning_rate
        self.penalty = penalty
        self.random_state = random_state
        self.device = device
        self.progress = progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _validate(self, X: Data, *, reset: bool = False) -> Array:
        return validate_data(self, X, accept_sparse="csr", reset=reset)

    def _threshold(self, X: Array) -> float | None:
        """Return the least value of X's type that is above ``binarize``."""
        if self.binarize is None or self.n_categories:
            return None
        if not math.isfinite(self.binarize):
            raise ValueError(f"binarize must be a finite number or None, not {self.binarize}.")
        if X.dtype.kind != "f":
            return math.nextafter(self.binarize, math.inf)
        return float(np.nextafter(X.dtype.type(self.binarize), X.dtype.type(np.inf)))

    def _encoded(self, X: Array, sample_weight: Any = None) -> LabelledData:
        table = as_table(LabelledData(X, weights=sample_weight))
        return as_binary(table, self._threshold(X), self.n_categories)

    def _states(self, X: Array) -> Array:
        return X if self.n_categories else self._encoded(X).values

    def _options(self) -> dict[str, Any]:
        options = self.get_params()
        del options["binarize"], options["n_categories"], options["progress"]
        seed = options.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        return options | {"seed": int(seed)}

    def _keep(self, stream: Stream, X: Array) -> Self:
        names = getattr(self, "feature_names_in_", None)
        known = {"threshold": self._threshold(X), "columns": None if names is None else list(names)}
        assert stream.model is not None
        self.rbm_ = stream.model.replace(metadata={**stream.model.metadata, **known})
        self.components_ = np.moveaxis(self.rbm_.weights, -1, 0)
        self._stream, self._n_features_out = stream, self.rbm_.n_hidden
        return self

    def fit(self, X: Data, y: object = None, sample_weight: Any = None) -> Self:
        """Train a new machine."""
        X = self._validate(X, reset=True)
        table = self._encoded(X, sample_weight)
        run = train(table, progress=self.progress, **self._options())
        return self._keep(Stream.after(run, table.unweighted(whole=True)), X)

    def partial_fit(self, X: Data, y: object = None, sample_weight: Any = None) -> Self:
        """Make one more pass, over these rows, keeping the machine and its Markov chains.

        Unlike `fit`, this does not end by correcting and checking the machine's frequencies.
        Weights compare the rows of one call.
        """
        stream = getattr(self, "_stream", None)
        X = self._validate(X, reset=stream is None)
        table = self._encoded(X, sample_weight)
        return self._keep(learn_more(stream, table, **self._options()), X)

    def transform(self, X: Data) -> Array:
        """Return E[h | v], (n_samples, n_hidden)."""
        check_is_fitted(self, "rbm_")
        X = self._validate(X)
        dtype = np.float32 if X.dtype == np.float32 else np.float64
        return self.rbm_.hidden_mean(self._states(X)).astype(dtype, copy=False)

    def inverse_transform(self, X: Array) -> Array:
        """Return E[v | h] for rows of hidden values, (n_samples, n_features)."""
        check_is_fitted(self, "rbm_")
        return self.rbm_.visible_mean(X)

    def score_samples(self, X: Data) -> Array:
        """Return each row's exact pseudo-log-likelihood, in nats a unit."""
        check_is_fitted(self, "rbm_")
        return pseudo_log_likelihood(self.rbm_, self._states(self._validate(X)))

    def score(self, X: Data, y: object = None, sample_weight: Any = None) -> float:
        """Return the mean of `score_samples`, by which a grid search without labels chooses."""
        return float(np.average(self.score_samples(X), weights=sample_weight))


def from_bernoulli_rbm(estimator: Any) -> RBM:
    """Return the machine of ``estimator``, a fitted ``sklearn.neural_network.BernoulliRBM``.

    It has the same free energy for every state.
    """
    check_is_fitted(estimator, "intercept_hidden_")
    weights, fields = estimator.components_.T, estimator.intercept_visible_
    return RBM(weights, fields, -estimator.intercept_hidden_, Bernoulli)
