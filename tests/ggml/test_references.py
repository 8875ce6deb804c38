"""The probe's error meter and its references, against answers from arithmetic and from textbook formulas."""

import json
import math
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.programs import ROOT, llama_build, require

DOUBLE_PRECISION = 1e-12  # tight enough that a reference in single precision fails


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """Compiles references.cpp. Gives a function that sends it a cell and numbers, and returns its arrays."""
    ggml = llama_build(9222)
    libraries = ggml / "lib"
    program = tmp_path_factory.mktemp("references") / "references"
    source = Path(__file__).with_name("references.cpp")
    options = ["-std=c++17", "-O0", f"-I{ROOT / 'kernels'}", f"-I{ggml / 'include'}"]
    linking = [f"-L{libraries}", "-lggml", "-lggml-base", "-ldl", "-Wl,--allow-shlib-undefined"]
    subprocess.run([require("c++"), *options, source, *linking, "-o", program], check=True)

    def run(cell, numbers=()):
        request = f"{cell}\n" + " ".join(str(float(number)) for number in np.ravel(numbers))
        env = {**os.environ, "LD_LIBRARY_PATH": str(libraries), "KERNELDELTA_DEVICE": "CPU"}
        reply = json.loads(subprocess.check_output([program, libraries], input=request, env=env, text=True))
        return {name: np.array(text.split(), dtype=float) for name, text in reply.items()}

    return run


@pytest.fixture
def error_of(ask):
    def measure(actual, expected):
        pairs = list(zip(actual, expected, strict=True))
        return ask("ErrorMeter", pairs)["error"].item()

    return measure


def random_rows(shape):
    return np.random.default_rng(0).uniform(-2, 2, shape)


def softmax(scores):
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


@pytest.mark.parametrize("values", [[1, -2, 3], [0, 0]])
def test_an_exact_output_has_no_error(error_of, values):
    assert error_of(values, values) == 0


def test_the_error_is_the_squared_difference_over_the_squared_reference(error_of):
    assert error_of([4, 2], [3, 4]) == pytest.approx((1 + 4) / (9 + 16))


def test_one_far_off_element_of_a_large_output_counts_at_a_hundredth(error_of):
    # Overall this is 9 / 4000. The element's own error is 9 against a mean square of 4.
    expected = [2] * 1000
    actual = [2] * 1000
    actual[500] = 5
    actual[900] = 2.001  # a later, smaller error must not take its place
    assert error_of(actual, expected) == pytest.approx(9 / 4 / 100)


def test_a_far_off_element_with_a_small_reference_is_held_against_the_mean_square(error_of):
    expected = [0] + [2] * 999
    actual = [3] + [2] * 999
    assert error_of(actual, expected) == pytest.approx(9 / 3.996 / 100)


def test_a_far_off_element_with_a_large_reference_is_held_against_its_own(error_of):
    expected = [2] + [1] * 999
    actual = [5] + [1] * 999
    assert error_of(actual, expected) == pytest.approx(9 / 4 / 100)


@pytest.mark.parametrize("actual", [[math.nan, 2, 3], [1, 2, math.nan], [100, math.nan, 3]])
def test_a_nan_anywhere_makes_the_error_nan(error_of, actual):
    assert math.isnan(error_of(actual, [1, 2, 3]))


def test_comparing_nothing_is_no_pass(error_of):
    assert math.isnan(error_of([], []))


def test_rms_norm_divides_each_row_by_its_root_mean_square(ask):
    # The mean squares are 25 and 3e-6. With the epsilon of 1e-6, the second root is 0.002.
    rows = [[1, -7, 5, 5], [0.003, 0.001, -0.001, 0.001]]
    output = ask("RMS_NORM k=4 n=2", rows)["output"].reshape(2, 4)
    assert_allclose(output, [[0.2, -1.4, 1, 1], [1.5, 0.5, -0.5, 0.5]], rtol=1e-7)


def test_soft_max_scales_the_scores_and_adds_one_mask_to_every_head(ask):
    heads, tokens, length = 2, 3, 5
    scores = random_rows((heads, tokens, length))
    reply = ask(f"SOFT_MAX k={length} n={tokens} heads={heads}", scores)
    mask = reply["operand"].reshape(tokens, length)
    assert_allclose(reply["output"], softmax(3 * scores + mask).ravel(), rtol=DOUBLE_PRECISION)


@pytest.mark.parametrize(
    ("mode", "real", "imaginary"),
    [("normal", [0, 2, 4], [1, 3, 5]), ("neox", [0, 1, 2], [3, 4, 5])],
    ids=["normal", "neox"],
)
def test_rope_rotates_each_pair_by_its_position_times_its_frequency(ask, mode, real, imaginary):
    tokens, heads, length = 3, 2, 6
    rows = random_rows((tokens, heads, length))
    reply = ask(f"ROPE k={length} n={tokens} heads={heads} mode={mode}", rows)
    positions = reply["operand"]
    assert_array_equal(positions, [100, 101, 102])
    frequencies = 10000 ** (-np.array([0, 2, 4]) / length)
    angles = positions.reshape(tokens, 1, 1) * frequencies
    rotated = (rows[..., real] + 1j * rows[..., imaginary]) * np.exp(1j * angles)
    output = reply["output"].reshape(rows.shape)
    assert_allclose(output[..., real], rotated.real, rtol=0, atol=DOUBLE_PRECISION)
    assert_allclose(output[..., imaginary], rotated.imag, rtol=0, atol=DOUBLE_PRECISION)


def test_glu_is_the_gate_times_its_sigmoid_times_the_operand(ask):
    # The sigmoid of log(x) is x / (1 + x).
    gates = np.log([3, 1 / 3, 1, 9, 1 / 4, 4])
    sigmoids = np.array([3 / 4, 1 / 4, 1 / 2, 9 / 10, 1 / 5, 4 / 5])
    reply = ask("GLU k=3 n=2", gates)
    assert_allclose(reply["output"], gates * sigmoids * reply["operand"], rtol=DOUBLE_PRECISION)


@pytest.mark.parametrize(("weight_type", "k", "experts"), [("f32", 6, 1), ("q4_0", 96, 1), ("q4_K", 512, 2)])
def test_the_matrix_product_is_that_of_the_tensors_that_ggml_is_given(ask, weight_type, k, experts):
    m, n = 5, 3
    reply = ask(f"MUL_MAT type={weight_type} m={m} n={n} k={k} experts={experts}")
    weights = reply["weights"].reshape(experts * m, k)
    activations = reply["activations"].reshape(n, k)
    product = activations @ weights.T
    assert np.linalg.matrix_rank(product) == n  # equal or empty columns would hide a wrong index
    # ggml's activations are rounded to single precision, and the reference's are not.
    assert_allclose(reply["output"], product.ravel(), rtol=0, atol=1e-5)


@pytest.mark.parametrize(("cache_type", "mask"), [("f16", "none"), ("f16", "causal"), ("q8_0", "causal")])
def test_attention_is_the_softmax_of_the_scaled_scores_times_the_values(ask, cache_type, mask):
    head_size, heads, gqa, kv, n = 96, 6, 3, 16, 3
    shape = f"hs={head_size} heads={heads} gqa={gqa} kv={kv} n={n}"
    reply = ask(f"FLASH_ATTN_EXT type={cache_type} mask={mask} {shape}")
    queries = reply["queries"].reshape(n, heads, head_size)
    # Each head of the cache serves `gqa` neighbouring heads of the queries.
    keys = reply["keys"].reshape(kv, heads // gqa, head_size).repeat(gqa, axis=1)
    values = reply["values"].reshape(kv, heads // gqa, head_size).repeat(gqa, axis=1)
    scores = np.einsum("qhd,phd->hqp", queries, keys) / math.sqrt(head_size)
    if mask == "causal":
        scores += reply["mask"].reshape(n, kv)
    expected = np.einsum("hqp,phd->qhd", softmax(scores), values)
    # The scale is in single precision, as ggml takes it.
    assert_allclose(reply["output"], expected.ravel(), rtol=0, atol=1e-6)


def test_attention_s_mask_is_causal_and_hides_the_last_eighth_of_the_cache(ask):
    reply = ask("FLASH_ATTN_EXT type=f16 mask=causal hs=32 heads=1 gqa=1 kv=8 n=3")
    hidden = -math.inf
    expected = [
        [0, 0, 0, 0, 0, hidden, hidden, hidden],
        [0, 0, 0, 0, 0, 0, hidden, hidden],
        [0, 0, 0, 0, 0, 0, 0, hidden],
    ]
    assert_array_equal(reply["mask"].reshape(3, 8), expected)
