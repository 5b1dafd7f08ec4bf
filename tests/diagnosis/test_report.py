import json
import re
from html.parser import HTMLParser

import exact
import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import rbm_core as rc
from rbm_core.diagnosis import Estimate, best_features, measures, relative_loss
from rbm_core.diagnosis.regimes import Condition

QUICK = {"n_chains": 40, "n_steps": 60, "progress": False}
HOSTILE = "<script>alert(1)</script>$\\x$"


def ensemble(n_visible, alpha, p, g_tilde, theta_tilde, strength, hidden="relu"):
    raw = g_tilde * p, theta_tilde * p**0.5
    return rc.random_rbm(n_visible, alpha, p, *raw, 3, temperature=p / strength, hidden=hidden)


def made_of(rbm, count):
    random = np.random.default_rng(0)
    return rc.feature_states(rbm, [random.permutation(rbm.n_hidden)[:count] for _ in range(40)])


@pytest.mark.parametrize(
    ("regime", "machine", "count"),
    [
        ("paramagnetic", (300, 0.5, 0.1, -0.21, 1.5, 0.5), 3),
        ("ferromagnetic", (300, 0.02, 1, 0, 0, 50, "linear"), 1),
        ("ferromagnetic", (900, 0.1, 0.3, -0.33, 1.5, 100), 1),
        ("ferromagnetic", (900, 0.1, 0.3, -0.33, 1.5, 100), None),  # only recall finds its features
        ("compositional", (1500, 0.2, 0.1, -0.19, 1.5, 100), 5),
        ("spin glass", (300, 0.5, 1, 0, 0, 100, "linear"), None),
        ("spin glass", (600, 1, 0.1, -0.02, 0, 300), 3),
    ],
)
def test_machines_built_in_a_regime(regime, machine, count):
    rbm = ensemble(*machine)
    found = rc.diagnose(rbm, count and made_of(rbm, count), **QUICK)
    assert found.regime == regime
    p_hat, strength = found.proxies["p_hat"], found.proxies["W2"]
    assert p_hat.value == pytest.approx(machine[2], abs=4 * p_hat.stderr + 1e-6)
    assert strength.value == pytest.approx(machine[5], abs=4 * strength.stderr + 1e-3)


def test_the_papers_machine_is_compositional():
    found = rc.diagnose(rc.pretrained("relu"), rc.datasets.mnist()[1][:100], **QUICK)
    assert found.regime == "compositional"
    assert found.proxies["L_hat"].value == pytest.approx(21, abs=4)


@pytest.fixture(scope="module")
def planted():
    rows, parts = rc.datasets.planted_parts(1500, 48, 8, 6, n_active=2, seed=1)
    frame = pd.DataFrame(rows, columns=[f"{HOSTILE}{i}" for i in range(48)])
    rbm = rc.train(frame[:1000], 24, progress=False).model
    return rbm, frame[1000:], parts, rc.diagnose(rbm, frame[1000:], title=HOSTILE, **QUICK)


def test_recovered_parts_are_compositional(planted):
    rbm, _, parts, found = planted
    # Spare units split a part between them, so it is whole only once they are unmixed.
    assert best_features(rbm, parts)[1].mean() > 0.8
    members = {frozenset(each) for each in found.assemblies.members}
    assert members == {frozenset(np.flatnonzero(part)) for part in parts}
    assert found.regime == "compositional"
    assert found.fit["annealing"]["correlations_r"] > 0.7


@pytest.mark.parametrize("hidden", exact.KINDS)
def test_an_untrained_machine_is_paramagnetic(planted, hidden):
    rbm = rc.train(planted[1], hidden=hidden, epochs=0).model
    assert rc.diagnose(rbm, planted[1], **QUICK).regime == "paramagnetic"


def test_a_machine_without_weights_gets_a_whole_report():
    found = rc.diagnose(rc.RBM(np.zeros((1, 1), np.float32), [0], [0]), np.ones((1, 1)), **QUICK)
    assert json.loads(found.to_json())["regime"] == "paramagnetic"
    assert "<svg" in found.to_html()


def test_the_page_is_self_contained_and_names_stay_text(planted, tmp_path):
    class Page(HTMLParser):
        def __init__(self):
            super().__init__()
            self.tags, self.links, self.text = set(), [], ""

        def handle_starttag(self, tag, attrs):
            self.tags.add(tag)
            self.links += [value for name, value in attrs if name.endswith(("src", "href"))]

        def handle_data(self, data):
            self.text += data

    planted[3].save(tmp_path / "report.html")
    page = Page()
    page.feed((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "svg" in page.tags
    assert not page.tags & {"script", "link"}
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert re.search(re.escape(HOSTILE) + r"\d", page.text)


def test_json_holds_the_rule_that_decided(planted, tmp_path):
    planted[3].save(tmp_path / "report.json")
    saved = json.loads((tmp_path / "report.json").read_text("utf-8"))
    (rule,) = (rule for rule in saved["rules"] if rule["decides"])
    assert rule["regime"] == saved["regime"] == "compositional"
    assert all(each["met"] for each in rule["conditions"])
    assert saved["proxies"]["L_hat"]["stderr"] > 0
    with pytest.raises(ValueError, match=r"\.html or a \.json"):
        planted[3].save(tmp_path / "model.npz")


def test_the_csv_has_each_features_members_and_time_course(planted, tmp_path):
    (found := planted[3]).save(tmp_path / "features.csv")
    table = pd.read_csv(tmp_path / "features.csv", index_col="row")
    assert list(table) == found.assemblies.titles
    assert f"{HOSTILE}{found.assemblies.members[0][0]}" in table.columns[0]
    np.testing.assert_allclose(table, found.assemblies.activity, atol=1e-3)


def test_named_columns_may_come_in_any_order(planted):
    rbm, frame, _, found = planted
    assert rc.diagnose(rbm, frame[frame.columns[::-1]], **QUICK).to_dict() == found.to_dict()


def test_other_data_earns_a_caution(planted):
    noise = np.random.default_rng(0).random((200, 48)) < 0.25
    assert "worse than independent" in repr(rc.diagnose(planted[0], noise, **QUICK))
    assert "worse than independent" not in repr(planted[3])


def test_the_threshold_applies_to_raw_data_but_not_to_samples(planted):
    rbm, rows = planted[0], planted[1].to_numpy()
    grey = rbm.replace(metadata=rbm.metadata | {"threshold": 128.0})
    for data in (200 * rows + 9, rows):
        assert rc.diagnose(grey, data, **QUICK).fit == planted[3].fit


def test_the_relative_loss_is_the_ratio_of_pseudo_likelihoods(planted):
    rbm, rows = planted[0], planted[1].to_numpy()
    means = rbm.metadata["data_mean"]
    truth = rc.pseudo_log_likelihood(rbm, rows).mean() / np.log(np.abs(1 - rows - means)).mean()
    assert relative_loss(rbm, rows).value == pytest.approx(truth, rel=1e-4)


def test_the_relative_loss_takes_any_coding(planted):
    rbm, frame = planted[0].replace(metadata={}), planted[1]
    expected = relative_loss(rbm, frame.to_numpy())
    assert relative_loss(rbm, frame) == relative_loss(rbm, 2.0 * frame.to_numpy() - 1) == expected


def test_errors_match_the_scatter_between_repeats():
    random = np.random.default_rng(0)
    # The states of a chain are alike, which an error over all states would miss.
    draws = random.normal(3, 1, (400, 1, 50)) + random.normal(0, 0.3, (400, 10, 50))
    found = np.array([measures.ratio(top**2, top) for top in draws])
    assert found[:, 1].mean() == pytest.approx(found[:, 0].std(), rel=0.12)


def test_a_bound_must_hold_by_two_standard_errors():
    bound = Condition("order", "≥", 0.3)
    assert [bound.met({"order": Estimate(0.35, error)}) for error in (0.02, 0.03)] == [True, False]


def test_no_digit_of_a_report_depends_on_the_threads():
    rbm = ensemble(784, 0.2, 0.1, -0.17, 1.5, 10)
    data, reports = made_of(rbm, 4), []
    for n_threads in (1, 2):
        with threadpool_limits(n_threads, "blas"):
            reports.append(rc.diagnose(rbm, data, **QUICK).to_json())
    assert reports[0] == reports[1]
