"""The peers' training, one update at a time. Each has 100 hidden units, chains and rows a batch."""

import numpy as np
import torch
from peers import TorchRBM
from sklearn.neural_network import BernoulliRBM

import rbm_core as rc
from rbm_core.encoding import as_binary

SIZE = 100


class ScikitLearn:
    """`BernoulliRBM`, by the update that its `fit` repeats. Its fields start as ours do."""

    name, rates = "scikit-learn", (0.02, 0.06, 0.2, 0.6)

    def __init__(self, table):
        self.rows, self.random = table.values.astype(np.float32), np.random.RandomState(0)
        self.peer = BernoulliRBM(SIZE, batch_size=SIZE, n_iter=0, random_state=0).fit(self.rows)
        self.peer.intercept_visible_[:] = untrained(table).fields

    def update(self, rate):
        self.peer.learning_rate = rate
        self.peer._fit(self.rows[self.random.randint(len(self.rows), size=SIZE)], self.random)

    def model(self):
        peer = self.peer
        arrays = peer.components_.T, peer.intercept_visible_, -peer.intercept_hidden_
        return rc.RBM(*arrays, "bernoulli")


class PlainTorch:
    """PCD with one Gibbs step, the plain gradient and ReLUs."""

    name, rates = "PyTorch", (0.002, 0.006, 0.02, 0.06, 0.2)

    def __init__(self, table):
        self.first, self.rows = untrained(table), torch.tensor(as_binary(table).values).float()
        self.peer, self.order = TorchRBM(self.first, SIZE), torch.arange(len(self.rows))
        if table.weights is not None:
            self.order = torch.multinomial(torch.tensor(table.weights), 1 << 20, replacement=True)

    def update(self, rate):
        self.peer.update(self.rows[self.order[torch.randint(len(self.order), [SIZE])]], rate)

    def model(self):
        by_site, peer = self.first.visible_layer.by_site, self.peer
        arrays = by_site(peer.w.numpy(), 0), by_site(peer.g.numpy()), -peer.b.numpy()
        return rc.RBM(*arrays, "relu")


class Rbms:
    """The update of `rbms.training.pcd.train`: centred, with Bernoulli units and 5 Gibbs steps."""

    name, rates = "rbms", (0.02, 0.06, 0.2, 0.6, 2)

    def __init__(self, table):
        torch.jit.script = lambda function: function  # rbms asks for it, and PyTorch has dropped it
        from rbms.dataset.dataset_class import RBMDataset
        from rbms.map_model import map_model
        from rbms.sampler import PCD

        kind, model = ("categorical", "PBRBM") if table.alphabet else ("bernoulli", "BBRBM")
        ones = np.ones(len(table.values))
        weights = ones if table.weights is None else np.array(table.weights)
        self.data = RBMDataset(np.array(table.values), ones, weights, ones, "", kind, "cpu")
        self.peer = map_model[model].init_parameters(SIZE, self.data, "cpu", torch.float32)
        self.sampler = PCD(self.peer, self.peer.init_chains(SIZE), 5)
        self.peer.init_grad()
        self.optimizer = torch.optim.SGD(self.peer.parameters(), maximize=True)

    def update(self, rate):
        rows = torch.randint(len(self.data), [SIZE])  # its own `batch` shuffles all, and is slower
        batch, peer = self.data.data[rows], self.peer
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.zero_grad(set_to_none=False)
        positive = peer.init_chains(SIZE, weights=self.data.weights[rows], start_v=batch)
        peer.compute_gradient(positive, self.sampler.get_conf_grad(batch), centered=True)
        peer.pre_grad_update()
        self.optimizer.step()
        peer.post_grad_update()

    def model(self):
        weights, fields, biases = (each.numpy() for each in self.peer.parameters())
        return rc.RBM(weights, fields, -biases, "bernoulli")


def untrained(table):
    return rc.train(table, SIZE, hidden="relu", epochs=0, learning_rate=1, progress=False).model


def able_to_learn(table):
    return [PlainTorch, Rbms] if table.alphabet else [ScikitLearn, PlainTorch, Rbms]
