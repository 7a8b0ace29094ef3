"""What must not change an answer, and what must change it exactly."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import geotbr

panels = st.builds(
    geotbr.simulate,
    geos=st.integers(2, 25),
    pre_periods=st.integers(12, 60),
    periods=st.integers(1, 15),
    drift=st.sampled_from([0, 0.05]),
    seed=st.integers(0, 10_000),
)
models = st.sampled_from(["adaptive", "classic", "time-varying"])


def assert_same(found, wanted):
    assert found.bounds == pytest.approx(wanted.bounds, abs=1e-6 * wanted.width)


@given(panels, models, st.sampled_from([1e-6, 0.01, 100, 1e9]))
def test_units_scale_the_effect_and_leave_the_lift(analyze, data, model, factor):
    plain = analyze(data, model=model)
    scaled = analyze(data.assign(sales=data["sales"] * factor), model=model)
    wanted = np.multiply(plain.effect.bounds, factor)
    assert scaled.effect.bounds == pytest.approx(wanted, abs=1e-6 * scaled.effect.width)
    assert_same(scaled.lift, plain.lift)
    assert [c.verdict for c in scaled.checks] == [c.verdict for c in plain.checks]


@given(panels, models, st.randoms())
def test_row_order_and_geo_names_change_nothing(analyze, data, model, random):
    geos = data["geo"].unique()
    names = dict(
        zip(geos, map("place {}".format, random.sample(range(99), len(geos))), strict=True)
    )
    mixed = data.assign(geo=data["geo"].map(names)).sample(frac=1, random_state=1)
    assert_same(analyze(mixed, model=model).effect, analyze(data, model=model).effect)


@given(panels, models | st.just(geotbr.StudentT(draws=500)), st.floats(-1e4, 1e4))
def test_an_added_effect_moves_the_estimate_by_just_that_much(analyze, data, model, added):
    touched = (data["group"] == "treatment") & (data["date"] >= "2025-04-07")
    before = analyze(data, model=model).effect
    after = analyze(data.assign(sales=data["sales"] + added * touched), model=model).effect
    moved = np.subtract(after.bounds, before.bounds)
    assert moved == pytest.approx([added * touched.sum()] * 3, abs=1e-6 * before.width)


@given(panels, models | st.just(geotbr.StudentT(draws=4000)), st.sampled_from([0.5, 0.8, 0.95]))
def test_every_summary_comes_from_one_distribution(analyze, data, model, level):
    result = analyze(data, model=model, level=level, cost=-100)
    for found in filter(None, (result.effect, result.lift, result.iroas)):
        assert found.probability_above(found.lower) == pytest.approx((1 + level) / 2, abs=1e-3)
        assert found.probability_above(found.at_least()) == pytest.approx(level, abs=1e-3)
        assert found.probability_above(found.estimate) == pytest.approx(0.5, abs=1e-3)
        low, high = found.hdi(level)
        assert high - low <= found.width * (1 + 1e-9)
        held = found.probability_above(low) - found.probability_above(high)
        assert held == pytest.approx(level, abs=1e-3)
    assert result.iroas.lower == pytest.approx(result.effect.upper / -100)
    last = result.timeline.filter(like="cumulative").iloc[-1]
    assert last.to_list() == pytest.approx(result.effect.bounds)


def test_the_p_value_is_the_t_test(panel, analyze):
    result = analyze(panel.assign(sales=panel["sales"] - panel["true_effect"]), model="classic")
    t = result.effect.estimate / (result.effect.sd * np.sqrt(87 / 89))
    assert result.effect.p_value == pytest.approx(2 * stats.t.sf(abs(t), 89))


@pytest.mark.parametrize("model", ["adaptive", "classic", "student-t", "time-varying"])
def test_a_call_repeats_and_leaves_its_input_alone(analyze, capsys, model):
    data = geotbr.simulate(geos=10, ads="running")
    original = data.copy()
    first, second = (analyze(data, cost="spend", model=model).to_json() for _ in range(2))
    assert first == second
    pd.testing.assert_frame_equal(data, original)
    assert capsys.readouterr() == ("", "")
