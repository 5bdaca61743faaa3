"""Exports a detector with random weights into this folder: export_untrained.py CONFIG [nms]

CONFIG is `ssdlite`, or one of Ultralytics' .yaml files.
"""

import sys

import torch
import torchvision
from ultralytics import YOLO

config, *options = sys.argv[1:]
torch.manual_seed(0)
if config == "ssdlite":
    model = torchvision.models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None)
    example = torch.rand(1, 3, 320, 320)
    torch.onnx.export(model.eval(), example, "ssdlite.onnx", opset_version=17, dynamo=False)
else:
    YOLO(config).export(format="onnx", imgsz=320, opset=17, simplify=False, nms="nms" in options)
