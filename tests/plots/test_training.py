import numpy as np
import pytest

import rbm_core as rc
from rbm_core.plots import training


@pytest.mark.filterwarnings("ignore:The machine is worse")
@pytest.mark.parametrize(
    ("shape", "drawn"),
    [((30,), (4, 30)), ((5, 6), (11, 13)), ((25,), (11, 11)), ((2, 3, 5), (4, 30))],
)
def test_the_figures_take_data_of_any_shape(shape, drawn):
    data = np.random.default_rng(0).integers(2, size=(20, *shape))
    run = rc.train(data, 4, epochs=1, learning_rate=0.01)
    means = run.model.visible_mean(np.eye(4))
    for figure in (training.short_run(run), training.features_and_samples(run.model, means)):
        assert {image.get_array().shape for ax in figure.axes for image in ax.images} == {drawn}
