"""A small, seeded cut of benchmarks/error_rates.py."""

import pytest
from error_rates import band, identical, intermittent, one_slower
from replay import INTERMITTENT

pytestmark = pytest.mark.slow

GPU, CPU = "h200_identical", "cpu_identical"


@pytest.mark.parametrize(
    ("noise", "condition"), [(GPU, ""), (GPU, "slow processes"), (GPU, "bursts"), (CPU, "")]
)
def test_identical_code_is_not_flagged(noise, condition):
    rates = identical(noise, 15, condition)
    assert rates["flagged"] == 0
    assert rates["inconclusive"] == 0
    assert rates["unfit"] == 0
    assert rates["covered"] > 0.92


@pytest.mark.parametrize(("noise", "pct"), [(GPU, 3), (CPU, 5)])
def test_one_slower_cell_is_found(noise, pct):
    assert one_slower(noise, 20, pct)["found"] >= 0.85


def test_a_sweep_finds_a_narrow_band_cheaply():
    figures = band(GPU, 20)
    assert figures["found"] >= 0.95
    assert figures["cost"] < 0.1


@pytest.mark.parametrize("name", INTERMITTENT)
def test_a_loss_that_comes_and_goes_is_found(name):
    assert intermittent(GPU, 12, INTERMITTENT[name])["found"] >= 0.8


@pytest.mark.parametrize("noise", [GPU, CPU])
def test_screening_is_cheap_and_still_finds_a_loss_of_a_tenth(noise):
    rates = identical(noise, 10, screened=True)
    assert (rates["flagged"], rates["inconclusive"]) == (0, 0)
    assert rates["launches"] < 3
    assert one_slower(noise, 150, 10, screened=True)["found"] >= 0.95
