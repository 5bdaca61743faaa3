"""Checks our metadata with stock elements: stock_elements.py YOLO.npu PICTURE.jpg"""

import json
import sys
import tempfile

import gi

gi.require_versions({"Gst": "1.0", "GstAnalytics": "1.0"})
from gi.repository import Gst, GstAnalytics  # noqa: E402

Gst.init(None)
DETECT = f"filesrc location={sys.argv[2]} ! jpegdec ! npuinfer model-file={sys.argv[1]}"


def pull(elements):
    pipeline = Gst.parse_launch(f"{DETECT} ! {elements} ! appsink name=out")
    pipeline.set_state(Gst.State.PLAYING)
    sample = pipeline.get_by_name("out").emit("try-pull-sample", 20 * Gst.SECOND)
    assert sample, pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR).parse_error()
    pipeline.set_state(Gst.State.NULL)
    return sample.get_buffer()


def analytics_boxes(buffer):
    meta = GstAnalytics.buffer_get_analytics_relation_meta(buffer)
    found = (meta.get_od_mtd(i) for i in range(GstAnalytics.relation_get_length(meta)))
    return [tuple(box.get_location()[1:5]) for is_box, box in found if is_box]


def expect_near(boxes, wanted):
    assert len(boxes) == len(wanted) > 2, (boxes, wanted)
    for box in wanted:
        assert min(max(abs(a - b) for a, b in zip(box, other, strict=True)) for other in boxes) <= 2


def exported_boxes(elements):
    with tempfile.NamedTemporaryFile("r") as file:
        pull(f"npunms class-confidence-threshold=0.5 ! {elements} ! npuexport location={file.name}")
        return [box["box"] for box in json.load(file)["detections"]]


ours = analytics_boxes(pull("npunms class-confidence-threshold=0.5"))
expect_near(ours, exported_boxes("identity"))
assert analytics_boxes(pull("npunms class-confidence-threshold=1")) == []
assert GstAnalytics.buffer_get_tensor_meta(pull("identity")).num_tensors == 1
checked = ["analytics and tensor meta"]

if Gst.ElementFactory.find("objectdetectionoverlay"):
    start = "npunms class-confidence-threshold=0.5 ! videoconvert ! video/x-raw,format=RGBx"
    clean, drawn = (
        buffer.extract_dup(0, buffer.get_size())
        for buffer in (pull(start), pull(f"{start} ! objectdetectionoverlay"))
    )
    for x, y, _, height in ours:
        edge = slice(at := 4 * (768 * (y + height // 2) + x), at + 3)
        assert drawn[edge] != clean[edge]
    checked.append("objectdetectionoverlay")

if Gst.ElementFactory.find("yolov8tensordec"):
    thresholds = "class-confidence-threshold=0.5 box-confidence-threshold=0.5"
    expect_near(analytics_boxes(pull(f"yolov8tensordec {thresholds}")), ours)
    half = "videoscale ! video/x-raw,width=374,height=283"
    expect_near(
        exported_boxes(f"videocrop left=20 top=10 ! {half}"),
        [((x - 20) / 2, (y - 10) / 2, width / 2, height / 2) for x, y, width, height in ours],
    )
    checked += ["yolov8tensordec", "videocrop"]

print(f"{Gst.version_string()}: {len(ours)} boxes; passed: {', '.join(checked)}")
