"""What Ultralytics predicts, as COCO annotations. The arguments are MODEL.onnx OUT PICTURE..."""

import json
import sys
from pathlib import Path

import numpy as np
from pycocotools import mask as coco
from ultralytics import YOLO

source, output, *pictures = sys.argv[1:]
model = YOLO(source, task="pose" if "pose" in source else "segment")
images, annotations = [], []
for image, picture in enumerate(pictures):
    [result] = model.predict(picture, retina_masks=True, verbose=False)
    images.append({"id": image, "height": result.orig_shape[0], "width": result.orig_shape[1]})
    for index, (x, y, right, bottom, _, label) in enumerate(result.boxes.data.tolist()):
        each = {"id": len(annotations) + 1, "image_id": image, "category_id": int(label)}
        each |= {"bbox": [x, y, right - x, bottom - y], "iscrowd": 0}
        # Ultralytics takes this share of a box for its object's area.
        each["area"] = 0.53 * (right - x) * (bottom - y)
        if result.masks is not None:
            mask = coco.encode(np.asfortranarray(result.masks.data[index].numpy(), np.uint8))
            each["segmentation"] = mask | {"counts": mask["counts"].decode()}
        else:
            points = result.keypoints.data[index].numpy().astype(float)
            points[:, 2] = points[:, 2] > 0.5
            each |= {"keypoints": points.ravel().tolist(), "num_keypoints": int(points[:, 2].sum())}
        annotations.append(each)
categories = [{"id": number} for number in model.names]
dataset = {"images": images, "annotations": annotations, "categories": categories}
Path(output).write_text(json.dumps(dataset))
