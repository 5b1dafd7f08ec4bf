"""What default training and annealing add to `peers.py`, likewise in plain PyTorch."""

import itertools
import math

import numpy as np
import torch
from peers import TorchRBM


class TorchDReLU(TorchRBM):
    """Each unit is two ReLUs back to back, and learns its gap and its skew."""

    def __init__(self, rbm, n_chains=100):
        layer = rbm.hidden_layer
        self.gap, self.skew = (torch.tensor(p).float() for p in (layer.gap, layer.skew))
        super().__init__(rbm, n_chains)
        self.relu = True

    def sides(self, x):
        """Return the two scales, their ReLUs' inputs, and the chance of the upper one."""
        up, down = (1 + self.skew).sqrt(), -(1 - self.skew).sqrt()
        above, below = up * x - self.gap, down * x - self.gap
        odds = self.log_partition(above) - self.log_partition(below) + (up / -down).log()
        return up, down, above, below, odds.sigmoid_()

    def draw(self, x):
        up, down, above, below, chance = self.sides(x)
        is_up = torch.rand_like(x) < chance
        return torch.where(is_up, up, down) * super().draw(torch.where(is_up, above, below))

    def update(self, batch, rate):
        self.gibbs()
        v, x = torch.cat([batch, self.v]), torch.cat([self.inputs(batch), self.x])
        shares, (up, down, above, below, chance) = rate * self.shares(batch), self.sides(x)
        upper, lower = chance * self.mean(above), (1 - chance) * self.mean(below)
        h = up * upper + down * lower
        skew = (chance / up + x * upper) / up - ((1 - chance) / down + x * lower) / down
        self.w.addmm_(v.T, shares[:, None] * h)
        self.g += shares @ v
        self.b += shares @ h
        self.gap.sub_(shares @ (upper + lower)).clamp_(-2, 6)
        self.skew.add_(shares @ skew / 2).clamp_(-0.95, 0.95)


class TorchNatural(TorchRBM):
    """The step of `rbm_core.training.natural`, after four Gibbs steps."""

    def __init__(self, rbm, means, principal, penalty):
        super().__init__(rbm)
        self.a, self.u, inverses = (
            torch.tensor(each).float()
            for each in (means, principal.directions, 1 / principal.variances)
        )
        self.bulk, self.excess = float(inverses[-1]), (inverses - inverses[-1])[:, None]
        self.covariance, self.penalty, self.time = torch.zeros(2 * [len(self.b)]), penalty, 0

    def p_v(self, columns):
        return torch.addmm(columns, self.u, self.excess * (self.u.T @ columns), beta=self.bulk)

    def update(self, batch, rate):
        for _ in range(4):
            self.gibbs()
        v, shares = torch.cat([batch, self.v]), self.shares(batch)
        h = self.mean(torch.cat([self.inputs(batch), self.x]))
        if self.time % 20 == 0:
            self.c = h.mean(dim=0)
            self.covariance.lerp_(h.T.cov(correction=0), 0.3)
            self.damping = 0.3 * float(self.covariance.diagonal().mean()) + 0.1
            self.p_h = (self.covariance + self.damping * torch.eye(len(self.c))).inverse()
        size = self.w.abs()
        most = size * (self.damping / (rate * self.bulk))
        pull = torch.minimum(self.penalty * size.sum(dim=0), most).copysign_(self.w)
        gradient = torch.addmm(pull, (v - self.a).T, shares[:, None] * (h - self.c), beta=-1)
        w = self.p_v(gradient @ self.p_h)
        g = self.p_v((shares @ v)[:, None])[:, 0] - w @ self.c
        b = shares @ h @ self.p_h - self.a @ w
        change = v @ g + (h * torch.addmm(b, v, w)).sum(dim=1)
        step = rate / max(rate * math.sqrt(float(change.var()) / 8), 1)
        for parameter, direction in ((self.w, w), (self.g, g), (self.b, b)):
            parameter.add_(direction, alpha=step)
        self.x, self.time = self.inputs(self.v), self.time + 1


def anneal_from_mixture(rbm, mixture, n_runs, n_betas):
    """Return the log weights of the main loop of `rbm_core.sampling.particles.anneal`."""
    peer, (fields, constants) = (
        TorchRBM(rbm, n_runs),
        (torch.tensor(x).float() for x in mixture.logs),
    )
    biases = peer.inputs(torch.tensor(mixture.means).float())
    constants = (
        constants - peer.log_partition(biases).sum(dim=1) + torch.tensor(mixture.shares).log()
    )
    labels, log_weights = torch.multinomial(torch.tensor(mixture.shares), n_runs, True), 0
    excess = (fields - peer.g).T
    for old, new in itertools.pairwise(np.linspace(0, 1, n_betas).tolist()):
        h = peer.draw(torch.lerp(biases[labels], peer.x, old))
        peer.v = peer.draw_visible(
            torch.lerp(fields[labels], torch.addmm(peer.g, h, peer.w.T), old)
        )
        peer.x = peer.inputs(peer.v)
        scores = peer.v @ excess + h @ biases.T - (h * peer.x).sum(dim=1, keepdim=True) + constants
        log_weights += ((1 - new) * scores).logsumexp(dim=1) - ((1 - old) * scores).logsumexp(dim=1)
        labels = torch.multinomial(((1 - new) * scores).softmax(dim=1), 1)[:, 0]
    return log_weights
