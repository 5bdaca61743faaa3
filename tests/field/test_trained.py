"""Trained models of each family and task, with no option but --calib, against outside judges."""

import itertools
import json
import re
from difflib import SequenceMatcher

import cv2
import numpy as np
import onnx
import pytest
from pycocotools import mask as coco

from command import ROOT, call, compile_model, launch, lines, npu, refusal, save
from graphs import Graph
from judges import agreement, coco_precisions, open_session

pytestmark = pytest.mark.full

IMAGENET = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
UNIT, SIGNED, PIXELS = ([0] * 3, [255] * 3), ([127.5] * 3, [127.5] * 3), ([0] * 3, [1] * 3)
# As each model's makers feed it.
PREPROCESSING = {
    "yolo26n": ("rgb", "letterbox", *UNIT),
    "nanodet_320": ("bgr", "stretch", IMAGENET[0][::-1], IMAGENET[1][::-1]),
    "scrfd_500m": ("rgb", "letterbox-top-left", [127.5] * 3, [128] * 3),
    "yunet": ("bgr", "letterbox-top-left", *PIXELS),
    "deimv2_atto": ("rgb", "stretch", *UNIT),
    "yolov8n_segment": ("rgb", "letterbox", *UNIT),
    "yolo11n_pose": ("rgb", "letterbox", *UNIT),
    "osnet": ("rgb", "stretch", *IMAGENET),
    "selfie_segmentation": ("rgb", "stretch", *UNIT),
    "ppocr_det": ("bgr", "stretch", *IMAGENET),
    "ppocr_rec": ("bgr", "line", *SIGNED),
}


@pytest.fixture(scope="module")
def compiled(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("families")
    options = {
        "ppocr_det": ("--input-shape", "1,3,480,640"),
        "ppocr_rec": ("--input-shape", "1,3,32,320", "--labels", shared / "models/ppocr_rec.txt"),
    }

    def compile_once(name):
        binary = folder / f"{name}.npu"
        if not binary.exists():
            calibration = ("--calib", shared / "data/calib", *options.get(name, ()))
            summary = compile_model(shared / f"models/{name}.onnx", binary, *calibration)
            steps = summary["preprocessing"]
            found = tuple(steps[key] for key in ("color", "resize", "mean", "std"))
            assert found == PREPROCESSING[name]
            assert summary["head_recipe"]["form"] != "cells" or summary["host_nodes"] == []
            wide = sum(each["macs"] for each in summary["layers"] if each["precision"] == "int16")
            print(f"{name}: {wide / summary['macs']:.0%} of the MACs at 16 bits")
        return binary

    return compile_once


@pytest.fixture(scope="module")
def images(shared):
    return sorted((shared / "data/val/images").iterdir())


def run(binary, paths, *options):
    return [line["detections"] for line in lines(npu("run", binary, *paths, *options).stdout)]


def check(name, what, figure, least):
    print(f"{name}: {what} {figure:.4g}")
    assert figure >= least


def feed(path, size, mean, std, is_rgb=True):
    pixels = cv2.resize(cv2.imread(str(path)), size)
    return np.float32(((pixels[..., ::-1] if is_rgb else pixels) - np.array(mean)) / std)[None]


def run_float(session, array):
    return session.run(None, {session.get_inputs()[0].name: array})[0][0]


@pytest.mark.parametrize(
    ("name", "least"),
    [("yolo26n", 95), ("nanodet_320", 95), ("scrfd_500m", 95), ("deimv2_atto", 92)],
)
def test_a_detector_agrees_with_float(name, least, compiled, shared, judge):
    source = shared / f"models/{name}.onnx"
    judge.take_family(compiled(name), source)
    assert judge.agreement(compiled(name), source) >= least
    assert name != "yolo26n" or judge.map(compiled(name)) >= judge.map(source) - 0.7


@pytest.mark.parametrize("name", ["yunet", "scrfd_500m", "nanodet_320"])
def test_undecoded_cells_are_not_taken_for_rows(name, shared, tmp_path):
    command = ("compile", shared / f"models/{name}.onnx", "-o", tmp_path / "m.npu")
    options = ("--input-shape", "1,3,256,384", "--precision", "float", "--head", "rows")
    assert "does not fit the model" in refusal(*command, *options)


def test_a_detr_gets_its_head_and_its_normalisation(find_model, shared, images, tmp_path):
    options = ("--calib", shared / "data/calib", "--precision", "float")
    summary = compile_model(find_model("detr"), tmp_path / "m.npu", *options)
    steps = summary["preprocessing"]
    assert (steps["color"], steps["mean"], steps["std"]) == ("rgb", *IMAGENET)
    pixels = feed(images[0], (640, 480), *IMAGENET).transpose(0, 3, 1, 2)
    logits = run_float(open_session(find_model("detr")), pixels)
    scores = (np.exp(logits) / np.exp(logits).sum(1, keepdims=True))[:, :-1].max(1)
    [found] = run(tmp_path / "m.npu", images[:1], "--max-detections", 10)
    assert [each["score"] for each in found] == pytest.approx(np.sort(scores)[:-11:-1], abs=0.02)


def end_as_rt_detr(source, form):
    """DEIMv2's trained decoder, with the outputs that an exporter of RT-DETR or D-FINE gives."""
    boxes, logits = (f"/model/decoder/Gather_{number}_output_0" for number in (8, 7))
    g = Graph()
    if form == "transformers":
        outputs = g.Identity(logits), g.Identity(boxes)
    elif form == "ultralytics":
        outputs = (g.Concat(boxes, g.Sigmoid(logits), axis=-1),)
    else:
        scores, classes = g.TopK(g.Sigmoid(logits), [1], outputs=2)
        outputs = (g.Concat(boxes, scores, g.Cast(classes, to=onnx.TensorProto.FLOAT), axis=-1),)
    model = onnx.load(source)
    model.graph.node.extend(g.nodes)
    model.graph.initializer.extend(g.constants)
    model = onnx.shape_inference.infer_shapes(model)
    return onnx.utils.Extractor(model).extract_model(["images"], list(outputs))


@pytest.mark.parametrize("form", ["transformers", "ultralytics", "ultralytics-best-class"])
def test_rt_detrs_outputs_give_the_same_boxes(form, shared, images, tmp_path):
    source = shared / "models/deimv2_atto.onnx"
    options = ("--calib", shared / "data/calib", "--precision", "float")
    compile_model(save(end_as_rt_detr(source, form), tmp_path), tmp_path / "m.npu", *options)
    session, truth = open_session(source), []
    for path in images[:20]:
        size = cv2.imread(str(path)).shape[1::-1]
        pixels = feed(path, (320, 320), *UNIT).transpose(0, 3, 1, 2)
        outputs = session.run(None, {"images": pixels, "orig_target_sizes": np.int64([size])})
        truth.append([])
        for label, corners, score in zip(*(each[0] for each in outputs), strict=True):
            low, high = corners.reshape(2, 2).clip(0, size).astype(float)
            if score > 0.5:
                truth[-1].append({"class": int(label), "box": [*low, *(high - low)]})
    check(form, "agreement", agreement(run(tmp_path / "m.npu", images[:20]), truth), 95)


def test_yunet_agrees_with_opencv(compiled, shared, images):
    source = str(shared / "models/yunet.onnx")
    detector = cv2.FaceDetectorYN.create(source, "", (640, 640), 0.25, 0.3)
    truth = []
    for path in images:
        picture = cv2.imread(str(path))
        scale = 640 / max(picture.shape)
        small = cv2.resize(picture, None, fx=scale, fy=scale)
        faces = detector.detect(
            np.pad(small, [(0, 640 - side) for side in small.shape[:2]] + [(0, 0)])
        )[1]
        truth.append([])
        for face in [] if faces is None else faces.astype(float) / scale:
            low, high = (
                end.clip(0, picture.shape[1::-1]) for end in (face[:2], face[:2] + face[2:4])
            )
            truth[-1].append({"class": 0, "box": [*low, *(high - low)], "points": face[4:14]})
    found = run(compiled("yunet"), images, "--score", 0.02)
    check("yunet", "agreement", agreement(found, truth), 95)
    errors = [
        np.abs(np.array(ours[0]["keypoints"])[:, :2].ravel() - theirs[0]["points"]).max()
        for ours, theirs in zip(found, truth, strict=True)
        if theirs
    ]
    assert np.median(errors) < 1


@pytest.mark.parametrize(
    ("name", "kind"), [("yolov8n_segment", "segm"), ("yolo11n_pose", "keypoints")]
)
def test_masks_and_keypoints_agree_with_ultralytics(
    name, kind, compiled, shared, images, torch_python, tmp_path
):
    script = ROOT / "tests/field/ultralytics_predictions.py"
    call(torch_python, "-B", script, shared / f"models/{name}.onnx", tmp_path / "truth", *images)
    dataset = json.loads((tmp_path / "truth").read_text())
    results = [
        {"image_id": image, "category_id": each["class"], "score": each["score"]}
        | (
            {"segmentation": coco.frPyObjects(each["mask"], *each["mask"]["size"])}
            if kind == "segm"
            else {"keypoints": np.ravel(each["keypoints"]).tolist()}
        )
        for image, found in enumerate(run(compiled(name), images, "--score", 0.05))
        for each in found
    ]
    check(name, f"agreement by {kind}", coco_precisions(dataset, results, kind)[0], 95)


def test_osnet_embeds_people_as_float_does(compiled, shared, tmp_path):
    dataset = json.loads((shared / "data/val/instances.json").read_text())
    names = {image["id"]: image["file_name"] for image in dataset["images"]}
    for each in dataset["annotations"]:
        x, y, width, height = map(int, each["bbox"])
        if each["category_id"] == 1 and height > max(80, width):
            picture = cv2.imread(str(shared / "data/val/images" / names[each["image_id"]]))
            cv2.imwrite(str(tmp_path / f"{each['id']}.png"), picture[y : y + height, x : x + width])
    people = sorted(tmp_path.iterdir())
    session = open_session(shared / "models/osnet.onnx")
    cosines = []
    for path, [found] in zip(people, run(compiled("osnet"), people), strict=True):
        wanted = run_float(session, feed(path, (128, 256), *IMAGENET).transpose(0, 3, 1, 2))
        got = np.array(found["embedding"])
        cosines.append(got @ wanted / np.linalg.norm(got) / np.linalg.norm(wanted))
    check(
        "osnet",
        f"over {len(people)} people, at least {min(cosines):.3f}, mean cosine",
        np.mean(cosines),
        0.98,
    )


def test_the_selfie_matte_is_floats(compiled, shared, images):
    session = open_session(shared / "models/selfie_segmentation.onnx")
    shared_pixels = all_pixels = 0
    for path, found in zip(images, run(compiled("selfie_segmentation"), images), strict=True):
        size = cv2.imread(str(path)).shape[1::-1]
        wanted = cv2.resize(run_float(session, feed(path, (256, 256), *UNIT)), size) > 0.5
        got = np.zeros_like(wanted)
        for each in found:
            got |= coco.decode(coco.frPyObjects(each["mask"], *each["mask"]["size"])).astype(bool)
        shared_pixels += (got & wanted).sum()
        all_pixels += (got | wanted).sum()
    check("selfie_segmentation", "IoU", shared_pixels / all_pixels, 0.97)


def test_ppocr_reads_what_float_reads(compiled, shared, images, tmp_path):
    """Words of the README in a real font, over photographs."""
    words = re.findall(r"[A-Za-z0-9]{3,9}", (ROOT / "README.md").read_text())
    random = np.random.default_rng(0)
    for index, image in enumerate(images[:100]):
        text = " ".join(random.choice(words, 2))
        font = random.choice(["Sans", "Serif", "Mono"])
        shade = "eq=contrast=0.3:brightness=0.2"
        draw = f"drawtext=text={text}:font={font}:fontsize=24:x=4:y=5"
        filters = f"scale=320:320,crop=320:32,{shade},{draw}"
        call("ffmpeg", "-v", "error", "-i", image, "-vf", filters, tmp_path / f"{index:02}.png")
    paths = sorted(tmp_path.iterdir())
    session = open_session(shared / "models/ppocr_rec.onnx")
    alphabet = ["", *(shared / "models/ppocr_rec.txt").read_text().splitlines(), " "]
    same = count = 0
    for path, found in zip(paths, run(compiled("ppocr_rec"), paths), strict=True):
        steps = run_float(session, feed(path, (320, 32), *SIGNED, False).transpose(0, 3, 1, 2))
        wanted = "".join(alphabet[step] for step, _ in itertools.groupby(steps.argmax(1)))
        got = found[0]["text"] if found else ""
        same += SequenceMatcher(None, wanted, got).ratio() * len(wanted)
        count += len(wanted)
    assert count > 800
    check("ppocr_rec", f"of {count} characters, the same share", same / count, 0.98)


def test_two_stages_read_a_sign(compiled, images, tmp_path):
    picture = cv2.resize(cv2.imread(str(images[0])), (800, 600))
    cv2.rectangle(picture, (180, 180), (620, 400), (245, 245, 245), -1)
    for text, y in (("NO PARKING", 260), ("Gate 42", 360)):
        cv2.putText(picture, text, (210, y), cv2.FONT_HERSHEY_DUPLEX, 1.8, (20, 20, 20), 3)
    turn = cv2.getRotationMatrix2D((400, 300), 12, 1)
    cv2.imwrite(str(tmp_path / "sign.png"), cv2.warpAffine(picture, turn, (800, 600)))
    done = launch(
        f"filesrc location={tmp_path / 'sign.png'} ! pngdec"
        f" ! npuinfer model-file={compiled('ppocr_det')} ! npunms"
        f" ! npuinfer model-file={compiled('ppocr_rec')} input=boxes ! npunms"
        " ! npuexport ! fakesink"
    )
    texts = {each.get("text", "").replace(" ", "") for each in lines(done.stdout)[0]["detections"]}
    print(f"the sign reads {texts}")
    assert texts >= {"NOPARKING", "Gate42"}
