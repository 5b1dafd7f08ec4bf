"""The same algorithms in plain float32 PyTorch, as a careful user would write them.

Hidden inputs are computed once a step and updates are in place. Draws invert the normal cdf
directly, which is cheaper than rbm-core's method and fails below inputs of about −13, so they
are clipped there.
"""

import itertools
import math

import numpy as np
import torch


class TorchRBM:
    """A machine with ReLU or Bernoulli hidden units, and its chains. Categories are one-hot."""

    def __init__(self, rbm, n_chains=100, n_replicas=1, device="cpu"):
        def tensor(array):
            return torch.tensor(np.asarray(array), dtype=torch.float32, device=device)

        self.q, rbm = rbm.n_categories, rbm.flat
        self.relu, self.device, self.n_chains = rbm.hidden == "relu", device, n_chains
        self.w, self.g, self.b = map(tensor, (rbm.weights, rbm.fields, -rbm.thresholds))
        self.g0, self.b0 = self.g.clone(), self.b.clone()
        self.ladder = torch.linspace(1, 0, n_replicas, device=device)
        self.v = self.draw_visible(self.g.repeat(n_chains * n_replicas, 1))
        self.x = self.inputs(self.v)
        self.n_swaps = 0

    def inputs(self, v):
        return torch.addmm(self.b, v, self.w)

    def mean(self, x):
        if not self.relu:
            return torch.sigmoid(x)
        return x + math.sqrt(2 / math.pi) / torch.special.erfcx(x * -math.sqrt(0.5))

    def log_partition(self, x):
        if not self.relu:
            return torch.nn.functional.softplus(x)
        return 0.5 * x * x + torch.special.log_ndtr(x)

    def draw(self, x):
        u = torch.rand_like(x)
        if not self.relu:
            return (u < torch.sigmoid(x)).float()
        x = x.clamp(min=-12)
        mass = 0.5 * torch.erfc(x * -math.sqrt(0.5))
        return (x - torch.special.ndtri((u * mass).clamp_(1e-37, 1 - 1e-7))).clamp_(min=0)

    def draw_visible(self, y):
        if not self.q:
            return (torch.rand_like(y) < torch.sigmoid_(y)).float()
        edges = y.view(len(y), self.q, -1).softmax(dim=1).cumsum_(dim=1)
        codes = (edges[:, :-1] < torch.rand_like(edges[:, :1])).sum(dim=1, keepdim=True)
        return edges.zero_().scatter_(1, codes, 1).view_as(y)

    def free_energy(self, v):
        return -(v @ self.g) - self.log_partition(self.inputs(v)).sum(dim=1)

    def tempered_free_energy(self, beta):
        hidden = self.log_partition(torch.lerp(self.b0, self.x, beta)).sum(dim=1, keepdim=True)
        visible = torch.lerp(self.v @ self.g0[:, None], self.v @ self.g[:, None], beta)
        return -(hidden + visible)[:, 0]

    def gibbs(self, beta=None):
        h = self.draw(self.x if beta is None else torch.lerp(self.b0, self.x, beta))
        y = torch.addmm(self.g, h, self.w.T)
        y = y if beta is None else torch.lerp(self.g0, y, beta)
        self.v = self.draw_visible(y)
        self.x = self.inputs(self.v)

    def tempered_step(self):
        n, parity = len(self.ladder), self.n_swaps % 2
        beta = self.ladder.repeat_interleave(self.n_chains)[:, None]
        self.gibbs(beta)
        replica = torch.arange(n, device=self.device)
        partner = (((replica - parity) ^ 1) + parity).clamp_(0, n - 1)
        rows = torch.arange(len(self.v), device=self.device)
        other = rows.view(n, -1)[partner].flatten()
        gain = self.tempered_free_energy(beta) - self.tempered_free_energy(beta[other])
        u = torch.rand_like(gain)[torch.minimum(rows, other)]
        source = torch.where(u.log_() < gain + gain[other], other, rows)
        self.v, self.x = self.v[source], self.x[source]
        self.n_swaps += 1

    def update(self, batch, rate):
        """One PCD-1 update with the plain gradient, tempered if there are replicas."""
        self.tempered_step() if len(self.ladder) > 1 else self.gibbs()
        n = self.n_chains
        positive, negative = (batch, self.inputs(batch)), (self.v[:n], self.x[:n])
        for (v, x), share in ((positive, rate / len(batch)), (negative, -rate / n)):
            h = self.mean(x)
            self.w.addmm_(v.T, h, alpha=share)
            self.g.add_(v.sum(dim=0), alpha=share)
            self.b.add_(h.sum(dim=0), alpha=share)

    def shares(self, batch):
        """Return the weight in the gradient of each row of a batch, and then of each chain."""
        return torch.cat(
            [torch.full([len(v)], sign / len(v)) for sign, v in ((1, batch), (-1, self.v))]
        )

    def train(self, data, batch_size=100, rate=5e-3):
        """One epoch over a float32 tensor of rows."""
        for rows in torch.randperm(len(data), device=self.device).split(batch_size):
            self.update(data[rows], rate)

    def anneal(self, n_betas):
        """Return the log weights of annealing over evenly spaced temperatures."""
        log_weights = torch.zeros(len(self.v), dtype=torch.float64, device=self.device)
        betas = np.linspace(0, 1, n_betas).tolist()
        for old, new in itertools.pairwise(betas):
            log_weights += self.tempered_free_energy(old) - self.tempered_free_energy(new)
            self.gibbs(new)
        return log_weights
