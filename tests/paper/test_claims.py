import json
import math

import pytest

from rbm_core._util.estimate import Estimate
from rbm_core.paper import claims
from rbm_core.paper.claims.rule import above, below
from rbm_core.plots.scorecard import ClaimTable


def claim(ours, error, published, text="A value"):
    return claims.Claim("Fig. 1", text, Estimate(ours, error), published, "model.html")


@pytest.mark.parametrize(
    ("ours", "error", "published", "verdict"),
    [
        (104, 0, 100, "reproduced"),
        (-96, 0, -100, "reproduced"),
        (94, 0, 100, "approximate"),
        (126, 50, 100, "differs"),  # a large error earns nothing
        (15, 0, (10, 20), "reproduced"),
        (9, 0, (10, 20), "approximate"),
        (26, 0, (10, 20), "differs"),
        (3, 1, above(0), "reproduced"),
        (1, 1, above(0), "approximate"),
        (-3, 1, above(0), "differs"),
        (0, 0, above(0), "differs"),
        (0.9, 0, below(1), "reproduced"),
        (1.1, 0, below(1), "differs"),
        (math.nan, math.nan, 1, "differs"),
        (math.nan, math.nan, above(0), "differs"),
    ],
)
def test_the_stated_rule(ours, error, published, verdict):
    assert claim(ours, error, published).verdict() == verdict


def test_claims_json_is_strict_json(tmp_path):
    claims.write([claim(106, 1, 100), claim(math.nan, 0, above(0))], tmp_path / "claims.json")
    noisy, missing = json.loads((tmp_path / "claims.json").read_text(encoding="utf-8"))
    assert (noisy["paper"], noisy["ours"]) == (100, 106)
    assert (noisy["verdict"], noisy["verdict_within_noise"]) == ("approximate", "reproduced")
    assert (missing["paper"], missing["ours"]) == ([0, None], None)


def test_the_table_escapes_its_text():
    assert "L &lt;b&gt; M" in ClaimTable([claim(1, 0, 1, "L <b> M")])._repr_html_()
