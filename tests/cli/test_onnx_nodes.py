"""ONNX's node tests: all at --precision float, and those of device operators on the device."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import node_tests
from command import ROOT, compile_and_run
from judges import assert_same, worst_sqnr

pytestmark = pytest.mark.full

# Why a test of a device operator is not held to the device or to its figure, by its name.
ON_THE_HOST = {
    "_3d(_default)?$": "three spatial axes",
    "training_mode": "a BatchNormalization that updates its statistics",
    "test_(pow|mod)": "a second input that is a whole array, so no function of one value",
    "test_reduce_log_sum$": "opset 1, whose arithmetic broadcasts by other rules",
    "tf_crop_and_resize": "it extrapolates with a value other than 0",
    "gridsample_(nearest|bicubic|reflection)": "not linear, or reflected at the border",
}
BELOW_THE_FIGURE = {
    "large_number": "inputs of 0 to 3 and of 10,000 share one scale",
    "test_(round|thresholdedrelu_example)": "inputs lie exactly on a jump of the function",
    "test_tan$": "inputs lie near a pole",
    "reduce_min_default_axes_keepdims_example": "the result is 1, of inputs up to 60",
}


@pytest.fixture(scope="module")
def cases():
    loaded = {
        folder.name: node_tests.load(folder) for folder in sorted(node_tests.FOLDER.iterdir())
    }
    return {name: case for name, case in loaded.items() if case}


def find_failures(check, cases, folder):
    def attempt(name):
        (folder / name).mkdir()
        try:
            check(*cases[name], folder / name)
        except AssertionError as error:
            return " ".join(str(error).split("\nassert")[0].split())[:200]

    with ThreadPoolExecutor(2) as pool:
        return {name: why for name, why in zip(cases, pool.map(attempt, cases), strict=True) if why}


def test_all_pass_at_float_precision(cases, tmp_path):
    def check(model, feed, wanted, folder):
        assert_same(wanted, compile_and_run(model, feed, folder, "float")[1])

    assert len(cases) > 800
    failures = find_failures(check, cases, tmp_path)
    print(f"{len(cases) - len(failures)} of {len(cases)} pass")
    # ONNX Runtime 1.20 compares these texts in the locale en_US.UTF-8, which a machine may lack.
    assert {name: why for name, why in failures.items() if "StringNormalizer" not in why} == {}


def device_cases(cases):
    """Single nodes that docs/operators.md lists, from floats to floats."""
    operators = set(re.findall(r"\b[A-Z]\w+", (ROOT / "docs/operators.md").read_text()))
    chosen = {}
    for name, (model, feed, wanted) in cases.items():
        if len(model.graph.node) != 1 or model.graph.node[0].op_type not in operators or not feed:
            continue
        bound = type(model).FromString(model.SerializeToString())
        rest = node_tests.bind_constants(bound, feed)
        arrays = [*rest.values(), *wanted.values()]
        if all(
            array.dtype == np.float32 and array.size and np.isfinite(array).all()
            for array in arrays
        ):
            chosen[name] = bound, rest, wanted
    return chosen


@pytest.mark.parametrize(("precision", "decibels"), [("int8", 30), ("int16", 60)])
def test_device_operators_pass_on_the_device(precision, decibels, cases, tmp_path):
    def check(model, feed, wanted, folder):
        summary, got = compile_and_run(model, feed, folder, precision)
        figure = worst_sqnr(wanted, got)
        assert summary["host_nodes"] == [], "on the host"
        assert figure >= decibels, f"below the figure: {figure:.1f} dB"

    def is_explained(name, why):
        reasons = ON_THE_HOST if why.startswith("on the host") else BELOW_THE_FIGURE
        return why.startswith(("on the host", "below the figure")) and any(
            re.search(p, name) for p in reasons
        )

    chosen = device_cases(cases)
    assert len(chosen) > 350
    failures = find_failures(check, chosen, tmp_path)
    print(f"{len(chosen) - len(failures)} of {len(chosen)} pass", *failures.items(), sep="\n")
    assert {name: why for name, why in failures.items() if not is_explained(name, why)} == {}
