"""Models that are no detectors, through the command, the elements and Python."""

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco

import gstnpu

import tasks
from command import compile_model, launch, lines, npu, refusal, save
from judges import float_outputs

PLAIN = ("--std", 255, "--resize", "stretch", "--color", "rgb")


def compile_task(model, folder, *options, name="m.npu"):
    return folder / name, compile_model(save(model, folder), folder / name, *PLAIN, *options)


def float_output(model, picture):
    blob = cv2.dnn.blobFromImage(cv2.imread(str(picture)), 1 / 255, swapRB=True)
    [output] = float_outputs(model, {"x0": blob}).values()
    return output[0]


def source(picture):
    return f"filesrc location={picture} ! pngdec ! videoconvert"


def detect(binary, picture):
    """By the command, once the elements have given the same."""
    found = lines(npu("run", binary, picture).stdout)[0]["detections"]
    piped = launch(
        f"{source(picture)} ! npuinfer model-file={binary} ! npunms ! npuoverlay ! npuexport"
        " ! fakesink"
    )
    assert lines(piped.stdout)[0]["detections"] == found
    return found


def decode(mask):
    return coco.decode(coco.frPyObjects(mask, *mask["size"])).astype(bool)


@pytest.mark.parametrize("form", ["logits", "softmax", "argmax"])
def test_a_class_map_gives_a_mask_for_each_class(form, pictures, tmp_path):
    binary, summary = compile_task(tasks.class_map(form), tmp_path, "--calib", pictures)
    assert (summary["head"], summary["accuracy"]["metric"]) == ("class map", "iou")
    wanted = float_output(tasks.class_map(), pictures / "0.png").argmax(0)
    found = detect(binary, pictures / "0.png")
    assert sorted(each["class"] for each in found) == [0, 1, 2]
    for each in found:
        assert (decode(each["mask"]) == (wanted == each["class"])).mean() > 0.99


def test_a_matte_gives_its_foreground(pictures, tmp_path):
    binary, summary = compile_task(tasks.matte(), tmp_path, "--calib", pictures)
    [found] = detect(binary, pictures / "0.png")
    assert (summary["head"], found["label"]) == ("matte", "foreground")
    wanted = float_output(tasks.matte(), pictures / "0.png")[0] > 0.5
    assert (decode(found["mask"]) == wanted).mean() > 0.99


def test_depth_is_shown_as_a_picture(pictures, tmp_path):
    binary, summary = compile_task(tasks.depth(), tmp_path, "--calib", pictures)
    assert summary["head"] == "depth"
    done = npu("run", binary, pictures / "0.png", "--draw", tmp_path / "drawn")
    assert lines(done.stdout)[0]["detections"] == []
    launch(
        f"{source(pictures / '0.png')} ! npuinfer model-file={binary} output=picture ! pngenc"
        f" ! filesink location={tmp_path}/piped.png"
    )
    wanted = cv2.normalize(
        float_output(tasks.depth(), pictures / "0.png"), None, 0, 255, cv2.NORM_MINMAX
    )
    for name in ("drawn/0.jpg", "piped.png"):
        assert np.abs(cv2.imread(str(tmp_path / name), cv2.IMREAD_GRAYSCALE) - wanted).mean() < 3


def test_an_embedding_is_not_taken_for_classes(pictures, tmp_path):
    binary, summary = compile_task(tasks.embedding(), tmp_path, "--calib", pictures)
    assert (summary["head"], summary["accuracy"]["metric"]) == ("embedding", "cosine")
    [found] = detect(binary, pictures / "0.png")
    wanted = float_output(tasks.embedding(), pictures / "0.png")
    assert np.corrcoef(found["embedding"], wanted)[0, 1] > 0.99
    [in_python] = gstnpu.Model(binary).detect(cv2.imread(str(pictures / "0.png")), color="bgr")
    assert in_python.embedding == pytest.approx(found["embedding"], abs=1e-4)
    assert compile_task(tasks.embedding(100), tmp_path)[1]["head"] == "classifier"
    overruled = compile_task(tasks.embedding(), tmp_path, "--head", "classifier")[1]
    assert len(overruled["labels"]) == 128


def test_one_output_is_one_class_with_its_probability(pictures, tmp_path):
    g, x = tasks.start([[2, 0, 0]])
    model = g.model(g.Sigmoid(g.Flatten(g.GlobalAveragePool(x))))
    binary, summary = compile_task(model, tmp_path, "--calib", pictures)
    assert summary["accuracy"]["metric"] == "probability"
    [found] = detect(binary, pictures / "0.png")
    assert found["score"] == pytest.approx(float_output(model, pictures / "0.png")[0], abs=0.01)


def test_heatmaps_give_keypoints(tmp_path):
    picture = np.zeros((tasks.HEIGHT, tasks.WIDTH, 3), np.uint8)
    picture[20:24, 40:44, 2] = picture[60:64, 8:12, 0] = 255
    cv2.imwrite(str(tmp_path / "dots.png"), picture)
    binary = compile_task(tasks.heatmaps(), tmp_path, "--head", "heatmaps", "--precision", "float")[
        0
    ]
    [found] = detect(binary, tmp_path / "dots.png")
    np.testing.assert_allclose(found["keypoints"], [[42, 22, 1], [10, 62, 1]], atol=0.01)


@pytest.fixture
def reader(tmp_path):
    (tmp_path / "characters.txt").write_text('"\r\né\r\n<\r\n')
    options = ("--labels", tmp_path / "characters.txt", "--precision", "float")
    binary = tmp_path / "reader.npu"
    compile_model(save(tasks.text(), tmp_path), binary, "--std", 255, "--color", "rgb", *options)
    return binary


def test_a_line_is_read_as_ctc_reads_it(reader, tmp_path):
    line = tasks.write_in_colours("-rr-rgggb--b----")
    cv2.imwrite(str(tmp_path / "line.png"), line)
    [found] = detect(reader, tmp_path / "line.png")
    assert (found["text"], found["text_score"]) == ('""é<<', pytest.approx(1, abs=0.01))
    assert gstnpu.Model(reader).detect(line, color="bgr")[0].text == found["text"]
    command = ("compile", tmp_path / "model.onnx", "-o", tmp_path / "m.npu", "--head", "text")
    assert "its 3 characters with --labels" in refusal(*command)


def test_a_slanted_line_is_found_straightened_and_read(reader, tmp_path):
    picture = np.zeros((288, 384, 3), np.uint8)
    picture[130:162, 64:320] = cv2.resize(
        tasks.write_in_colours("rrrrggggbbbbrrrr"), (256, 32), interpolation=cv2.INTER_NEAREST
    )
    turn = cv2.getRotationMatrix2D((192, 146), 25, 1)
    cv2.imwrite(str(tmp_path / "sign.png"), cv2.warpAffine(picture, turn, (384, 288)))
    options = ("--head", "text-regions", "--precision", "float")
    finder = compile_task(tasks.text_regions(), tmp_path, *options)[0]
    [region] = detect(finder, tmp_path / "sign.png")
    (x, y), sides, _ = cv2.minAreaRect(np.float32(region["polygon"]))
    # DBNet marks a line's core, which grows by 1.5 times its area over its perimeter.
    assert [x, y, *sorted(sides)] == pytest.approx([192, 146, 32 + 43, 256 + 43], abs=8)
    done = launch(
        f"{source(tmp_path / 'sign.png')} ! npuinfer model-file={finder} ! npunms"
        f" ! npuinfer model-file={reader} input=boxes ! npunms ! npuexport ! fakesink"
    )
    [box] = lines(done.stdout)[0]["detections"]
    assert box["polygon"] == region["polygon"]
    assert "text" in box
