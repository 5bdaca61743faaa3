"""Ultralytics' post-processing: ultralytics_truth.py TENSORS.npz WIDTH HEIGHT CLASSES OUT.npz"""

import sys

import numpy as np
import torch
from ultralytics.utils import nms, ops

tensors = {name: torch.from_numpy(array) for name, array in np.load(sys.argv[1]).items()}
width, height, classes = map(int, sys.argv[2:5])
# Integer scores tie, and PyTorch takes equal ones in any order. Ours is that of the cells.
tensors["output0"][0, 4 : 4 + classes] -= 2e-7 * torch.arange(tensors["output0"].shape[2])
rows = nms.non_max_suppression(tensors["output0"], 0.25, 0.7, nc=classes, multi_label=True)[0]
truth = {"boxes": ops.scale_boxes((640, 640), rows[:, :4].clone(), (height, width))}
if "output1" in tensors:
    truth["masks"] = ops.process_mask_native(
        tensors["output1"][0], rows[:, 6:], truth["boxes"], (height, width)
    )
else:
    truth["keypoints"] = ops.scale_coords((640, 640), rows[:, 6:].view(-1, 17, 3), (height, width))
np.savez(sys.argv[5], **{name: tensor.numpy() for name, tensor in truth.items()})
