"""Times YOLOv8n on the cuda device and in PyTorch, in turn, and prints a table.

    python against_torch.py YOLOV8N.onnx YOLOV8N.npu PICTURE

It needs a GPU, `npu` on the PATH, and torch, onnx and onnxruntime. The baseline is cuDNN in
float16, channels last, in a CUDA graph, with the batch norms fused as the export has them. Like our
layers, it ends at the head's last convolutions. It is first checked against ONNX Runtime, and
without a GPU that is all that happens.
"""

import json
import statistics
import subprocess
import sys
from typing import Any

import onnx
import onnxruntime
import torch
import torch.nn.functional as functional
from onnx import helper, numpy_helper

ROUNDS = 3
REPLAYS = 200


def cut_at_head(model: onnx.ModelProto) -> onnx.ModelProto:
    """The last convolutions have a bias and no activation."""
    nodes = model.graph.node
    activated = {node.input[0] for node in nodes if node.op_type == "Sigmoid"}
    ends = [
        node.output[0]
        for node in nodes
        if node.op_type == "Conv" and len(node.input) == 3 and node.output[0] not in activated
    ]
    extractor = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(model))
    return extractor.extract_model([model.graph.input[0].name], ends)


class Network:
    def __init__(self, model: onnx.ModelProto, device: str, dtype: torch.dtype) -> None:
        self.graph, self.device, self.dtype = model.graph, device, dtype
        stored = {each.name: each for each in model.graph.initializer} | {
            node.output[0]: node.attribute[0].t
            for node in model.graph.node
            if node.op_type == "Constant"
        }
        weights = {
            name for node in self.graph.node if node.op_type == "Conv" for name in node.input
        }
        arrays = {name: numpy_helper.to_array(each) for name, each in stored.items()}
        self.constants = {
            name: self.place(torch.tensor(array)) if name in weights else array.tolist()
            for name, array in arrays.items()
        }

    def place(self, tensor: torch.Tensor) -> torch.Tensor:
        tensor = tensor.to(self.device, self.dtype)
        return tensor.contiguous(memory_format=torch.channels_last) if tensor.dim() == 4 else tensor

    def __call__(self, pictures: torch.Tensor) -> list[torch.Tensor]:
        values = self.constants | {self.graph.input[0].name: pictures}
        for node in self.graph.node:
            if node.op_type != "Constant":
                results = compute(node, [values.get(name) for name in node.input])
                values.update(zip(node.output, results, strict=True))
        return [values[output.name] for output in self.graph.output]


def compute(node: onnx.NodeProto, inputs: list[Any]) -> list[torch.Tensor]:
    given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    match node.op_type:
        case "Conv":
            return [functional.conv2d(*inputs, given["strides"], given["pads"][:2])]
        # The two are one SiLU, as in the model that was exported.
        case "Sigmoid":
            return inputs
        case "Mul":
            return [functional.silu(inputs[0])]
        case "Add":
            return [inputs[0] + inputs[1]]
        case "Concat":
            return [torch.cat(inputs, given["axis"])]
        case "Split":
            return list(inputs[0].chunk(len(node.output), given["axis"]))
        case "MaxPool":
            return [functional.max_pool2d(inputs[0], given["kernel_shape"], 1, given["pads"][:2])]
        case "Resize":
            return [functional.interpolate(inputs[0], scale_factor=inputs[2][2])]
    raise SystemExit(f"{node.op_type} is no part of the YOLOv8n that this script knows")


def check(network: Network, model: onnx.ModelProto) -> None:
    picture = torch.rand(1, 3, 640, 640)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    truth = session.run(None, {model.graph.input[0].name: picture.numpy()})
    for got, wanted in zip(network(network.place(picture)), map(torch.tensor, truth), strict=True):
        if not (got.float().cpu() - wanted).norm() < 0.02 * wanted.norm():
            raise SystemExit("the baseline differs from ONNX Runtime")
    print(f"The baseline's {len(truth)} outputs match ONNX Runtime's.")


def time_baseline(network: Network, batch: int) -> float:
    """Frames a second, from the median replay."""
    pictures = network.place(torch.rand(batch, 3, 640, 640))
    for _ in range(5):
        network(pictures)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        network(pictures)
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times = []
    for _ in range(REPLAYS):
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end))
    return 1000 * batch / statistics.median(times)


def time_ours(binary: str, picture: str, streams: int) -> dict[str, float]:
    options = ["--device", "cuda", "--streams", str(streams), "--input", picture, "--json"]
    return json.loads(subprocess.check_output(["npu", "bench", binary, *options]))


def main(source: str, binary: str, picture: str) -> None:
    model = cut_at_head(onnx.load(source))
    if not torch.cuda.is_available():
        check(Network(model, "cpu", torch.float32), model)
        raise SystemExit("There is no GPU to time.")
    torch.backends.cudnn.benchmark = True
    network = Network(model, "cuda", torch.float16)
    check(network, model)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, in frames a second")
    print("| batch | PyTorch | our layers | ratio | our mean batch | ours, picture to boxes |")
    # While one batch runs, as many streams again fill the next.
    for batch, streams in ((1, 1), (32, 64)):
        rounds = [
            time_ours(binary, picture, streams) | {"peer": time_baseline(network, batch)}
            for _ in range(ROUNDS)
        ]
        peer, ours, mean_batch, whole = (
            statistics.median(each[key] for each in rounds)
            for key in ("peer", "network_fps", "mean_batch", "fps")
        )
        print(
            f"| {batch} | {peer:.0f} | {ours:.0f} | {ours / peer:.2f} | {mean_batch:.1f}"
            f" | {whole:.0f} |"
        )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
