import numpy as np
import pytest

import rbm_core as rc
from rbm_core.paper import equilibrium


def test_locality_of_a_patch_in_a_corner_and_of_a_whole_image():
    patch, whole = np.pad(np.ones((14, 14)), (14, 0)), np.ones((28, 28))
    for image, share in ((patch, 1), (whole, 1 / 4)):
        rbm = rc.RBM(image.reshape(-1, 1), np.zeros(784), [0.0])
        assert equilibrium.locality(rbm).value == pytest.approx(share)
