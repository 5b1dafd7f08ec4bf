"""The pseudo-likelihood: how well each visible unit is predicted from all the others."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from .backends import Parameters, cpu_flips
from .model import RBM
from .proxies import site_strengths


def _mean_log_logistic(costs: NDArray[Any]) -> NDArray[np.float64]:
    """Average log σ over the last axis, overwriting ``costs``. np.logaddexp is not vectorised."""
    tails = np.abs(costs)
    np.log1p(np.exp(np.negative(tails, out=tails), out=tails), out=tails)
    np.minimum(costs, 0, out=costs)
    costs -= tails
    return np.einsum("...i->...", costs, dtype=np.float64) / costs.shape[-1]


def mean_log_conditional(
    backend: Any, machine: Parameters, visible: Any, inputs: Any, sites: Any
) -> NDArray[np.float64]:
    """Return each row's mean of log P(v_i | the rest) over its ``sites``."""
    costs = backend.zeros((*visible.shape[:2], sites.shape[1]), np.float64)
    backend.flip_costs(machine, visible, inputs, sites, costs)
    return _mean_log_logistic(backend.to_host(costs).astype(inputs.dtype, copy=False))


def pseudo_log_likelihood(rbm: RBM, v: Any) -> NDArray[np.float64]:
    """Return the exact mean of log P(v_i | the rest) over all i for each row, in nats a unit."""
    weights, sparse = rbm.weights, scipy.sparse.issparse(rbm.weights)

    def linear(backend: Any, machine: Parameters, visible: Any, net: Any) -> Any:
        """F is quadratic, so a flip costs ±(g + w·net)_i − Σ_μ w_iμ²/2."""
        if sparse:
            costs = net[0] @ weights.T + rbm.fields
        else:
            costs = np.empty(visible.shape, net.dtype)
            backend.visible_inputs(machine, net, costs)
        costs *= 2 * visible[0].view(np.int8) - 1
        costs -= halved_squares
        return _mean_log_logistic(costs.reshape(visible.shape))

    def nonlinear(backend: Any, machine: Parameters, visible: Any, net: Any) -> Any:
        if sparse:
            return _mean_log_logistic(cpu_flips.flip_costs(rbm, visible[0], net[0]))[None]
        return mean_log_conditional(backend, machine, visible, net, np.arange(rbm.n_visible)[None])

    if rbm.hidden != "linear":
        return rbm.map_rows(v, nonlinear)
    halved_squares = (site_strengths(weights) / 2).astype(weights.dtype)
    return rbm.map_rows(v, linear)
