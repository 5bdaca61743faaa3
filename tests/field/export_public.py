"""Exports a model of huggingface.co as its users do: export_public.py FOLDER resnet18|vit|detr"""

import sys
from pathlib import Path

import timm
import torch
import transformers

MODELS = {
    "resnet18": lambda: timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True),
    "vit": lambda: transformers.ViTForImageClassification.from_pretrained(
        "google/vit-base-patch16-224"
    ),
    "detr": lambda: transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50"),
}


class FirstOutputs(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, pixels):
        result = self.model(pixels)
        if isinstance(result, torch.Tensor):
            return result
        return tuple(result[key] for key in ("logits", "pred_boxes") if key in result)


if __name__ == "__main__":
    folder, name = Path(sys.argv[1]), sys.argv[2]
    folder.mkdir(parents=True, exist_ok=True)
    example = torch.zeros(1, 3, *((480, 640) if name == "detr" else (224, 224)))
    model = FirstOutputs(MODELS[name]()).eval()
    torch.onnx.export(
        model,
        example,
        folder / f"{name}.onnx",
        opset_version=17,
        input_names=["pixels"],
        dynamo=False,
    )
