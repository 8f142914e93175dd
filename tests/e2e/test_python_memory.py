"""Python's tune() gives a kernel the memory that its arrays have."""

import numpy as np
import pytest

import tunefleet
from tunefleet import _arguments, _memory

# Going forward is quicker, and wrong where `out` lies on or just after `in`.
SHIFT = """
float shift(float* out, const float* in, int n) {
  if (forward) for (int i = 1; i < n; ++i) out[i] = in[i] + in[i - 1];
  else for (int i = n - 1; i > 0; --i) out[i] = in[i] + in[i - 1];
  return 2 - forward;
}
"""


def tune(source, entry, arguments, parameters, **keys):
    keys |= {"language": "c", "measure": {"timer": "returned"}, "progress": False}
    return tunefleet.tune(source, entry, arguments, parameters, **keys)


def laid_out(arguments, outputs=None, expected=None):
    listed = _arguments.argument_list(arguments, outputs)
    _memory.lay_out(listed, {} if expected is None else expected)
    return {argument.pop("name"): argument for argument in listed}


def test_a_config_that_is_wrong_in_place_does_not_win(host, use):
    use(host)
    a = np.random.default_rng(1).random(70, dtype=np.float32)

    def best(out, source, **keys):
        arguments = {"out": out, "in": source, "n": np.int32(64)}
        return tune(SHIFT, "shift", arguments, {"forward": [0, 1]}, **keys).best["forward"]

    right = np.concatenate([a[2:3], a[1:64] + a[:63]])
    assert best(a.copy(), a) == 1
    assert best(a, a) == 0
    assert best(a[2:66], a, outputs="out") == 0
    assert best(a[2:66], a[:64], expected={"out": right}, constraints=["len(out) == 64"]) == 0


def test_scalars_and_arrays_of_any_layout_arrive_as_they_are(host, use):
    use(host)
    source = """#include <complex.h>
#include <math.h>
float k(double* out, double* count, const double* a, float complex z, float low, double zero) {
  for (int i = 0; i < 3; ++i) out[i] = a[i];
  out[3] = cimagf(z); out[4] = isinf(low) && low < 0; out[5] = signbit(zero) != 0;
  *count = 6;
  return x;
}"""
    arguments = {
        "out": np.zeros((2, 3)),
        "count": np.array(0.0),
        "a": np.arange(6.0)[::-2],
        "z": np.complex64(1 + 7j),
        "low": np.float32("-inf"),
        "zero": np.float64(-0.0),
    }
    expected = {"out": np.asfortranarray([[5.0, 3, 1], [7, 1, 1]]), "count": np.array(6.0)}
    assert tune(source, "k", arguments, {"x": [1]}, expected=expected).best == {"x": 1}


def test_views_get_their_places_in_one_memory():
    a = np.arange(10, dtype=np.float32)
    got = laid_out({"x": a[4:], "apart": a[:1], "y": a[1:3], "z": a[2:5].view(np.int32)}, ["x"])
    assert "same_as" not in got["apart"]
    assert got["x_memory"]["passed"] is False
    assert np.array_equal(got["x_memory"]["file"], a[1:])
    assert [(got[name]["offset"], got[name]["size"]) for name in "xyz"] == [(3, 6), (0, 2), (1, 3)]
    assert got["z"]["type"] == "int32"

    strided = a[::2]
    got = laid_out({"x": strided, "y": strided, "odd": a[1::2]})
    assert (got["y"]["same_as"], got["y"]["size"], "same_as" in got["odd"]) == ("x", 5, False)


def test_an_expected_array_takes_the_order_of_its_argument():
    a = np.asfortranarray(np.arange(12.0).reshape(3, 4))[:2]
    expected = {"a": np.ascontiguousarray(a)}
    packed = laid_out({"a": a}, expected=expected)["a"]["file"]
    assert packed.tobytes("A") == expected["a"].tobytes("A") == a.tobytes("F")


A = np.zeros(24, np.float32)


@pytest.mark.parametrize(
    ("arguments", "outputs", "phrase"),
    [
        ({"x": A, "y": A[::2]}, None, "not all contiguous"),
        ({"x": A, "y": A.view(np.int32)}, None, "outputs of different types"),
        ({"x": A, "y": A.view(">f4")}, ["x"], "byte order"),
        ({"x": A, "y": A.view(np.uint8)[1:]}, ["x"], "whole number of float32"),
        ({"x": A.reshape(2, 3, 4).transpose(1, 0, 2)}, None, "neither C's nor Fortran's"),
        ({"x": np.float32(1)}, ["x"], "is a scalar"),
    ],
)
def test_what_cannot_be_expressed_is_refused(arguments, outputs, phrase):
    with pytest.raises(ValueError, match=phrase):
        laid_out(arguments, outputs)
