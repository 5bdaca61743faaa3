"""Exports that decode for themselves. This one measures a patch of each colour by its moments."""

import json

import cv2
import numpy as np
import pytest

from command import compile_model, lines, npu, refusal, save
from graphs import Graph

HEIGHT, WIDTH = 96, 128


@pytest.fixture(scope="module")
def patches(tmp_path_factory):
    """The pictures' folder, and for each the box of its red, its green and its blue."""
    folder = tmp_path_factory.mktemp("patches")
    boxes = np.random.default_rng(0).integers([0, 0, 20, 15], [70, 55, 58, 40], (16, 3, 4))
    for index, own in enumerate(boxes):
        picture = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        for color, (x, y, width, height) in enumerate(own):
            picture[y : y + height, x : x + width, 2 - color] = 250 - 3 * index - color
        cv2.imwrite(str(folder / f"{index:02}.png"), picture)
    return folder, boxes


def measure(g, x):
    """Columns of 1 × 3 × 1, by name."""
    mask = g.Sigmoid(g.Mul(g.Sub(x, 0.62), 200.0))
    mass = g.ReduceSum(mask, [2, 3])

    def mean(values):
        return g.Reshape(g.Div(g.ReduceSum(g.Mul(mask, values), [2, 3]), mass), [1, 3, 1])

    columns = {"score": mean(x), "class": g.constant(np.arange(3.0).reshape(1, 3, 1))}
    columns["batch"] = g.constant(np.zeros((1, 3, 1)))
    for places, (middle, size, low, high) in zip(
        np.indices((HEIGHT, WIDTH)) + 0.5,
        (("y", "height", "top", "bottom"), ("x", "width", "left", "right")),
        strict=True,
    ):
        columns[middle] = centre = mean(places)
        variance = g.Relu(g.Sub(mean(places**2), g.Mul(centre, centre)))
        columns[size] = g.Sqrt(g.Add(g.Mul(variance, 12.0), 1.0))
        half = g.Mul(columns[size], 0.5)
        columns[low], columns[high] = g.Sub(centre, half), g.Add(centre, half)
    return columns


def build(layout, unit=(1.0, 1.0)):
    g = Graph()
    columns = measure(g, g.input(1, 3, HEIGHT, WIDTH))
    for names, scale in zip(("x width left right", "y height top bottom"), unit, strict=True):
        columns |= {name: g.Mul(columns[name], scale) for name in names.split()}
    columns["logits"] = g.Sub(g.Mul(columns["score"], 12 * np.eye(3)), 8.0)
    outputs = [g.Concat(*map(columns.get, each.split()), axis=2) for each in layout.split("|")]
    return g.model(*outputs)


def assert_finds_the_patches(source, patches, folder, *options):
    pictures, boxes = patches
    options = ("--calib", pictures, "--std", 255, "--precision", "float", *options)
    summary = compile_model(source, folder / "m.npu", *options)
    assert summary["head"] == "ready boxes"
    for line, wanted in zip(
        lines(npu("run", folder / "m.npu", pictures).stdout), boxes, strict=True
    ):
        found = sorted(line["detections"], key=lambda each: each["class"])
        assert [each["class"] for each in found] == [0, 1, 2]
        np.testing.assert_allclose([each["box"] for each in found], wanted, atol=0.1)
    return summary


@pytest.mark.parametrize("unit", [(1.0, 1.0), (1 / WIDTH, 1 / HEIGHT)], ids=["pixels", "fractions"])
@pytest.mark.parametrize(
    "layout",
    [
        "left top right bottom score class",
        "batch left top right bottom class score",
        "batch class score left top right bottom",
        "top left bottom right | class | score",
        "score x y width height class",
        "class | left top width height | score",
        "logits | x y width height",
    ],
)
def test_columns_and_units_are_found(layout, unit, patches, tmp_path):
    assert_finds_the_patches(save(build(layout, unit), tmp_path), patches, tmp_path)


def test_the_pictures_size_is_filled_in(patches, tmp_path):
    g = Graph()
    size = g.input(value=np.int64([[WIDTH, HEIGHT]]), name="sizes")
    columns = measure(g, g.input(1, 3, HEIGHT, WIDTH))
    corners = g.Concat(*map(columns.get, ("left", "top", "right", "bottom")), axis=2)
    fractions = g.Div(corners, np.float32([WIDTH, HEIGHT] * 2))
    pixels = g.Mul(fractions, g.Tile(g.Cast(size, to=1), [1, 2]))
    model = g.model(g.Cast(columns["class"], to=7), pixels, columns["score"])
    assert_finds_the_patches(save(model, tmp_path), patches, tmp_path)


def test_rows_that_no_box_has_tested_get_no_head(tmp_path):
    source = save(build("left top right bottom score class"), tmp_path)
    (tmp_path / "dark").mkdir()
    for index in range(8):
        cv2.imwrite(str(tmp_path / f"dark/{index}.png"), np.full((9, 9, 3), index, np.uint8))
    options = ("--calib", tmp_path / "dark", "--std", 255, "--precision", "float")
    assert compile_model(source, tmp_path / "m.npu", *options)["head"] is None


def test_a_stated_recipe_must_follow_the_boxes(patches, tmp_path):
    source = save(build("left top right bottom score class"), tmp_path)
    recipe = assert_finds_the_patches(source, patches, tmp_path)["head_recipe"]
    head = tmp_path / "head.json"
    head.write_text(json.dumps(recipe))
    assert_finds_the_patches(source, patches, tmp_path, "--head", head)
    head.write_text(json.dumps(recipe | {"order": [1, 0, 3, 2]}))
    command = ("compile", source, "-o", tmp_path / "m.npu", "--calib", patches[0], "--head", head)
    assert "do not follow their objects" in refusal(*command)
    npu(*command, "--force", "--precision", "float")
