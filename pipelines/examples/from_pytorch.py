"""From a PyTorch model to a result: from_pytorch.py FOLDER_OF_PICTURES PICTURE"""

import sys

import timm
import torch
from PIL import Image

import gstnpu

network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
torch.onnx.export(network, torch.zeros(1, 3, 224, 224), "resnet18.onnx", dynamo=False)
labels = timm.data.ImageNetInfo().label_descriptions()
model = gstnpu.compile("resnet18.onnx", "resnet18.npu", calib=sys.argv[1], labels=labels)
print(model.detect(Image.open(sys.argv[2]).convert("RGB"), score=0.01)[0])
