"""Hailo's model scripts, and its spelling of options."""

import json

import numpy as np
import pytest

from command import compile_and_run, compile_model, npu, refusal, save
from detectors import start, yolov8
from graphs import Graph, small_network
from judges import float_outputs, worst_sqnr

SCRIPT = """# Réglages <of> a & b
net/normalization1 = normalization([1, 2, 3], [50.0, 60, 7e1])

model_optimization_flavor(optimization_level=2, compression_level=0)
model_optimization_config(calibration, batch_size=2, calibset_size=6)  # a few
post_quantization_optimization(finetune, policy=enabled,
    loss_types=[l2rel, ce], loss_factors=[1, 2],)
quantization_param([net/Conv_1, conv73], precision_mode=a16_w16)
change_output_activation(conv74, sigmoid)
nms_postprocess("nms config.json", meta_arch=yolov8, engine=cpu, nms_iou_th=0.5)
a, b = defuse(conv1, 2)
logits_layer(conv74, softmax, -1, cpu)
"""


@pytest.fixture
def detector(tmp_path):
    g, features = start()
    return save(g.model(yolov8(g, features)), tmp_path)


@pytest.fixture
def plain(tmp_path):
    g = Graph()
    return g.model(small_network(g, g.input(1, 3, 8, 12))), g.feed


def script_option(folder, text):
    (folder / "m.alls").write_bytes(text if isinstance(text, bytes) else text.encode())
    return "--script", folder / "m.alls"


def test_each_command_is_obeyed_and_accounted_for_once(detector, pictures, tmp_path):
    (tmp_path / "nms config.json").write_text('{"nms_scores_th": 0.3, "nms_iou_th": 0.9}')
    options = ("--calib", pictures, "--precision", "int8", "--force", "--json")
    done = npu(
        "compile", detector, "-o", tmp_path / "m.npu", *options, *script_option(tmp_path, SCRIPT)
    )
    summary = json.loads(done.stdout)
    assert (summary["preprocessing"]["mean"], summary["preprocessing"]["std"]) == (
        [1, 2, 3],
        [50, 60, 70],
    )
    assert (summary["score"], summary["iou"]) == (0.3, 0.5)
    widths = {layer["nodes"][0]: layer["precision"] for layer in summary["layers"]}
    assert (widths["Conv_1"], summary["layers"][-1]["precision"]) == ("int16", "int8")
    said = {
        int(line.split("m.alls:")[1].split(":")[0]): line
        for line in done.stderr.splitlines()
        if "m.alls:" in line
    }
    assert (list(said), done.stderr.count("m.alls:")) == ([2, 4, 5, 6, 8, 9, 10, 11, 12], 9)
    assert [line for line, text in said.items() if text.startswith("warning")] == [8, 9, 12]
    assert "no layer conv73" in said[8]
    assert "not applied twice" in said[9]
    assert "outputs stay" in said[12]
    assert "8 samples" in done.stderr


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: ("\ufeff" + text.replace("\n", "\r\n\r\n")).encode(),
        lambda text: (
            text.replace('"nms', "“nms").replace('json"', "json”").replace(", ", ",\u00a0").encode()
        ),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
    ],
)
def test_a_script_as_people_save_it(spoil, detector, tmp_path):
    binaries = set()
    for text in (SCRIPT, spoil(SCRIPT)):
        compile_model(detector, tmp_path / "m.npu", *script_option(tmp_path, text))
        binaries.add((tmp_path / "m.npu").read_bytes())
    assert len(binaries) == 1


def test_sixteen_bits_everywhere_and_options_that_win(detector, tmp_path):
    script = script_option(
        tmp_path,
        "normalization(mean=[0], std=[2])\n"
        "model_optimization_config(compression_params, auto_16bit_weights_ratio=1)",
    )
    for options, width, deviation in (
        ((), "int16", 2),
        (("--precision", "int8", "--std", 3), "int8", 3),
    ):
        summary = compile_model(detector, tmp_path / "m.npu", *script, *options)
        assert {layer["precision"] for layer in summary["layers"]} == {width}
        assert summary["preprocessing"]["std"] == [deviation] * 3


def test_a_share_of_wide_weights(detector, tmp_path):
    script = "model_optimization_config(compression_params, auto_16bit_weights_ratio=0.3)"
    summary = compile_model(detector, tmp_path / "m.npu", *script_option(tmp_path, script))
    assert "int16" in {layer["precision"] for layer in summary["layers"]}


def test_globs_and_layers_held_at_eight_bits(plain, tmp_path):
    script = script_option(tmp_path, "quantization_param({Conv_[02]*}, precision_mode=a8_w8)")
    summary, _ = compile_and_run(*plain, tmp_path, "int16", *script)
    assert [layer["precision"] for layer in summary["layers"]] == ["int8"] * 2


def test_an_output_gets_its_sigmoid_once(plain, tmp_path):
    script = "change_output_activation(Conv_2, sigmoid)\nchange_output_activation(sigmoid)"
    got = compile_and_run(*plain, tmp_path, "int16", *script_option(tmp_path, script))[1]
    wanted = {name: 1 / (1 + np.exp(-each)) for name, each in float_outputs(*plain).items()}
    assert worst_sqnr(wanted, got) > 60


def test_a_forced_range_and_a_swap_of_colours(plain, tmp_path):
    script = (
        "quantization_param(Conv_2, force_range_out=[0, 0.5])\nc = input_conversion(bgr_to_rgb)"
    )
    summary, got = compile_and_run(
        *plain, tmp_path, "int8", "--std", 255, *script_option(tmp_path, script)
    )
    assert (got["Conv_2:0"].min(), got["Conv_2:0"].max()) == (0, pytest.approx(0.5))
    assert summary["preprocessing"]["color"] == "bgr"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "\nnormalization([0, 0, 0], [255, 255, 255)",
            'm.alls:2: syntax error on line 2: expected "," or "]"',
        ),
        ("# one\r\nplace(a,\r\n b", "line 2: the command is not finished"),
        ("place(a)\nplace(b\nplace(c)", "line 2"),
        ('\n\nnms_postprocess("a.json)', "line 3: a quoted text is not closed"),
        ("just some words", "line 1"),
        ("place(" + "[" * 5000, "nested"),
        ("\nnormalization([0, x, 0], [1, 1, 1])", 'm.alls:2: normalization: mean holds "x"'),
        ("quantization_param(*, precision_mode=a12)", "a16_w16"),
        ("model_optimization_config(compression_params, auto_16bit_weights_ratio=2)", "0 to 1"),
        ("\nnormalisation([0], [1])", "m.alls:2: normalisation: there is no such command"),
        ("nms_postprocess(nms_score_th=0.5)", "Write nms_scores_th"),
        ("model_optimization_config(calibraton, calibset_size=9)", "Write calibration"),
        ("pre_quantization_optimization(equalization, policy=disable)", "Write disabled"),
        ("input_conversion(rgb_to_brg)", "no conversion"),
    ],
    ids=range(14),
)
def test_a_fault_names_its_line(text, words, detector, tmp_path):
    assert words in refusal(
        "compile", detector, "-o", tmp_path / "m.npu", *script_option(tmp_path, text)
    )


def test_hailos_own_command_line(detector, pictures, tmp_path):
    command = ("compile", "yolov8n", "--ckpt", detector, "-o", tmp_path / "m.npu", "--force")
    log = npu(
        *command, "--calib-path", pictures, "--classes", 3, "--performance", "--hw-arch", "hailo8"
    ).stderr
    assert "10 samples" in log
    assert "does not run on a Hailo chip" in log
    assert json.loads(npu("inspect", tmp_path / "m.npu", "--json").stdout)["target"] == "edge26"
    assert "head has 3" in refusal(*command, "--classes", 80)
    assert "model is required" in refusal("compile", "-o", tmp_path / "m.npu", status=2)
