"""The WW domain, shipped with the package; WW-LICENSE.md gives its credit and terms."""

from pathlib import Path

import numpy as np

from rbm_core._util.arrays import Array
from rbm_core.datasets._alphabets import ALPHABETS
from rbm_core.table import LabelledData

_ARCHIVE = Path(__file__).with_name("ww.npz")


def ww() -> tuple[LabelledData, LabelledData]:
    """Return 6,002 training and 1,501 test sequences of the WW domain, of 31 sites each.

    The ``values`` index the protein ``alphabet``. The ``weights`` are the `sequence_weights` of
    both parts together. The family is PF00397 of Pfam 31 (CC0), as prepared by Tubiana, Cocco and
    Monasson (2019), without duplicates.
    """
    with np.load(_ARCHIVE) as archive:
        train, test = (
            LabelledData(
                archive[part], weights=archive[f"{part}_weights"], alphabet=ALPHABETS["protein"]
            )
            for part in ("train", "test")
        )
    return train, test


def ww_distances() -> Array:
    """Return the least distance between the heavy atoms of two sites of `ww`, in ångströms.

    The shape is (31, 31). The structure is entry 1K9Q of the Protein Data Bank (CC0). It has a gap
    at site 12, counting from 0, whose row and column are NaN.
    """
    with np.load(_ARCHIVE) as archive:
        return archive["distances"]
