import json
import math

import pytest

from rbm_core._util.estimate import Estimate
from rbm_core.paper import claims
from rbm_core.paper.claims.rule import Target, above, below, figure, printed, words
from rbm_core.plots.scorecard import ClaimTable, by_source, totals


def claim(ours, error, target, text="A value", **more):
    target = target if isinstance(target, Target) else printed(target)
    return claims.Claim("Fig. 1", text, Estimate(ours, error), target, "model.html", **more)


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
        (104, 0, words(100), "reproduced"),  # a number of our own is still a number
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


def test_a_value_that_recalls_its_start_confirms_nothing():
    entry = claim(100, 1, 100, settled=False).as_json()
    assert entry["verdict"] == entry["verdict_within_noise"] == "differs"


def test_only_a_claim_that_differs_gives_its_cause():
    near, far = (claim(ours, 0, 100, cause="The rate.") for ours in (110, 200))
    assert "cause" not in near.as_json()
    assert "The rate." not in ClaimTable([near])._repr_html_()
    assert far.as_json()["cause"] == "The rate."
    assert "The rate." in ClaimTable([far])._repr_html_()


def test_totals_by_source():
    some = [claim(1, 0, 2), claim(1, 0, figure(1.2)), claim(1, 0, above(0)), claim(1, 0, words(1))]
    assert [each.as_json()["source"] for each in some] == ["printed", "figure", "words", "words"]
    assert totals(by_source(some), "source").rows == [
        ["printed", "0", "0", "1"],
        ["figure", "0", "1", "0"],
        ["words", "2", "0", "0"],
        ["All", "2", "1", "1"],
    ]


def test_the_table_escapes_its_text():
    html = ClaimTable([claim(1, 0, 2, "L <b> M", cause="p <u> q")])._repr_html_()
    assert "L &lt;b&gt; M" in html
    assert "p &lt;u&gt; q" in html
