"""Data to train on."""

from rbm_core.datasets._alignments import write_fasta
from rbm_core.datasets._files import read
from rbm_core.datasets._grey import frey_faces, mnist_grey, olivetti_faces
from rbm_core.datasets._mnist import mnist, mnist_labels
from rbm_core.datasets._one_hot import one_hot_groups
from rbm_core.datasets._similarity import sequence_weights
from rbm_core.datasets._synthetic import ising, planted_parts
from rbm_core.datasets._ww import ww, ww_distances
from rbm_core.table import LabelledData

__all__ = [
    "LabelledData",
    "frey_faces",
    "ising",
    "mnist",
    "mnist_grey",
    "mnist_labels",
    "olivetti_faces",
    "one_hot_groups",
    "planted_parts",
    "read",
    "sequence_weights",
    "write_fasta",
    "ww",
    "ww_distances",
]
