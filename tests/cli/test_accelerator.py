"""Targets, schedules, the sim device and `npu profile`."""

import itertools
import json
import re

import numpy as np
import pytest

from command import (
    compile_and_run,
    compile_model,
    launch,
    npu,
    refusal,
    run_tensors,
    save,
    write_target,
)
from graphs import Graph
from judges import worst_sqnr
from operator_cases import ALL_CASES, random_graph


def assert_sim_is_cpu(model, feed, folder, precision, target):
    got = compile_and_run(model, feed, folder, precision, "--target", target)[1]
    assert worst_sqnr(got, run_tensors(folder / "model.npu", feed, "--device", "sim")) == np.inf


def needed_bytes(source, folder, *options):
    target = write_target(folder, sram_bytes=1)
    message = refusal("compile", source, "-o", folder / "none.npu", "--target", target, *options)
    assert not (folder / "none.npu").exists()
    return int(re.search(r'the layer ".+" needs (\d+) bytes', message)[1])


@pytest.mark.parametrize(
    "seed",
    [pytest.param(seed, marks=[pytest.mark.full] if seed >= 2 else []) for seed in range(24)],
)
def test_a_random_graph_on_every_target(seed, tmp_path):
    for target in ("edge13", "edge26", "dsp8", write_target(tmp_path, sram_bytes=256 << 10)):
        assert_sim_is_cpu(*random_graph(seed), tmp_path, ("int8", "int16")[seed % 2], target)


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, marks=[pytest.mark.full] if i % 8 else [])
        for i, case in enumerate(ALL_CASES)
    ],
)
def test_an_operator_in_the_least_memory(case, tmp_path):
    g = Graph()
    model = g.model(ALL_CASES[case](g))
    if not compile_and_run(model, g.feed, tmp_path, "int8")[0]["layers"]:
        assert_sim_is_cpu(model, g.feed, tmp_path, "int8", "dsp8")
        return
    options = ("--precision", "int8", "--calib", tmp_path / "calibration.npz")
    least = needed_bytes(tmp_path / "model.onnx", tmp_path, *options)
    assert_sim_is_cpu(model, g.feed, tmp_path, "int8", write_target(tmp_path, sram_bytes=least))


def test_the_host_has_its_turn_between_contexts(tmp_path):
    g = Graph()
    first = g.conv(g.input(1, 4, 6, 6), 4, 8, 3)
    model = g.model(g.Add(g.conv(g.Trilu(first), 8, 8), first))
    assert_sim_is_cpu(model, g.feed, tmp_path, "int8", "edge13")
    assert "Cut: the host has its turn" in npu("profile", tmp_path / "model.npu", "-v").stdout


@pytest.fixture
def chain(tmp_path):
    """Its tensors are far larger than 128 KiB, and so are its weights together."""
    g = Graph()
    x = g.conv(g.input(1, 3, 96, 64), 3, 48, 3)
    for _ in range(8):
        x = g.Relu(g.conv(x, 48, 48, 3))
    np.savez(tmp_path / "sample.npz", **g.feed)
    options = (
        "--calib",
        tmp_path / "sample.npz",
        "--precision",
        "int8",
        "--target",
        write_target(tmp_path, sram_bytes=128 << 10),
    )
    source = save(g.model(g.MaxPool(x, kernel_shape=[4, 4], strides=[4, 4])), tmp_path)
    done = npu(
        "compile", source, "-o", tmp_path / "m.npu", "-v", "--report", tmp_path / "r.html", *options
    )
    return tmp_path / "m.npu", done.stderr


def test_bands_keep_tensors_on_chip_and_the_profile_adds_up(chain, tmp_path):
    binary, log = chain
    profile = json.loads(npu("profile", binary, "--json").stdout)
    summary = json.loads(npu("inspect", binary, "--json").stdout)
    assert (summary["target"], summary["contexts"]) == ("own", len(profile["contexts"]))
    assert 1 < summary["contexts"] < 6
    assert log.count("Cut: with the next context") == summary["contexts"] - 1
    assert "times the lower bound" in log
    assert profile["dram_bytes"] < 9 * 96 * 64 * 48, "layer by layer would move twice this"
    assert 0 < profile["sram_peak_bytes"] <= 128 << 10
    assert profile["cycles"] >= max(
        profile["compute_bound_cycles"], profile["traffic_bound_cycles"]
    )
    assert profile["fps"] == pytest.approx(8e8 / profile["cycles"])
    assert profile["utilization"] == pytest.approx(summary["macs"] / 8192 / profile["cycles"])
    for parts, key in itertools.product(("layers", "contexts"), ("cycles", "dram_bytes")):
        assert sum(part[key] for part in profile[parts]) == profile[key]
    assert (tmp_path / "r.html").read_text().count('<tr id="context') == summary["contexts"]


def test_the_trace_and_the_listing_show_the_same_program(chain, tmp_path):
    npu("profile", chain[0], "--trace", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    listing = npu("inspect", chain[0], "--disassemble").stdout
    assert len(re.findall(r"^ +\d+  (load|store|array|vector)\.\d+ ", listing, re.M)) == len(slices)
    tracks = [[(e["ts"], e["ts"] + e["dur"]) for e in slices if e["tid"] == tid] for tid in (1, 3)]
    assert all(a[1] <= b[0] for track in tracks for a, b in itertools.pairwise(track))
    assert any(a[0] < b[0] < a[1] for a, b in itertools.product(*tracks)), (
        "no load overlaps with the array"
    )
    assert "replace the binary" in refusal("profile", chain[0], "--trace", chain[0])


def test_compare_sees_the_same_layers_on_the_simulator(chain, tmp_path):
    command = ("compare", tmp_path / "model.onnx", chain[0], tmp_path / "sample.npz", "--json")
    assert npu(*command, "--device", "sim").stdout == npu(*command, "--device", "cpu").stdout


def test_the_element_runs_on_the_simulator(person, frames):
    pipeline = (
        f"multifilesrc location={frames}/%02d.png stop-index=1 ! pngdec ! videoconvert"
        f" ! npuinfer model-file={person} device=%s ! npunms ! npuexport ! fakesink"
    )
    on_cpu, on_sim = (launch(pipeline.replace("%s", name)).stdout for name in ("cpu", "sim"))
    assert on_sim == on_cpu
    assert on_sim.count('"person"') > 2


def test_a_layer_that_does_not_fit_is_a_warning_without_a_target(tmp_path):
    g = Graph()
    source = save(g.model(g.Softmax(g.input(1, 4_500_000))), tmp_path)
    np.savez(tmp_path / "sample.npz", **g.feed)
    options = (
        "-o",
        tmp_path / "m.npu",
        "--precision",
        "int8",
        "--calib",
        tmp_path / "sample.npz",
        "--force",
    )
    assert "no schedule" in npu("compile", source, *options).stderr
    assert "no schedule" in refusal("profile", tmp_path / "m.npu")
    assert "needs 9002048 bytes" in refusal("compile", source, *options, "--target", "edge13")
    assert compile_model(source, *options[1:], "--target", "edge26")["contexts"] == 1


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"sram_bytes": 0}, '0 for "sram_bytes"'),
        ({"clock_hz": "fast"}, '"fast" for "clock_hz"'),
        ({"array_pixels": 2.5}, '"array_pixels"'),
        ({"vector_elements": None}, '"vector_elements"'),
        ({"sram_byte": 4}, 'nearest is "sram_bytes"'),
        ({"name": 4}, '"name"'),
    ],
)
def test_a_bad_target_names_its_field(fields, words, tmp_path):
    command = ("compile", tmp_path / "unread.onnx", "-o", tmp_path / "m.npu", "--target")
    assert words in refusal(*command, write_target(tmp_path, **fields))


def test_a_target_that_is_none(tmp_path):
    command = ("compile", tmp_path / "unread.onnx", "-o", tmp_path / "m.npu", "--target")
    assert "edge13, edge26, dsp8" in refusal(*command, "edge14")
    for text, words in (
        ("{", "no JSON object"),
        ("[]", "no JSON object"),
        ("\ufeff{}", 'lacks the field "array_pixels"'),
    ):
        (tmp_path / "t.json").write_text(text)
        assert words in refusal(*command, tmp_path / "t.json")
