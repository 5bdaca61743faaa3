"""Small ONNX models with seeded weights."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Graph:
    """`g.Relu(x)` adds a node and gives its output's name. Other arguments become constants."""

    def __init__(self, opset=17, seed=0):
        self.opset = opset
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants, self.inputs, self.feed = [], [], [], {}

    def normal(self, *shape, deviation=1.0):
        return self.random.normal(0, deviation, shape).astype(np.float32)

    def input(self, *shape, name=None, value=None, declared=None):
        name = name or f"x{len(self.inputs)}"
        self.feed[name] = array = self.normal(*shape) if value is None else value
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, kind, declared or array.shape))
        return name

    def constant(self, value):
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def __getattr__(self, operator):
        def add(*arguments, outputs=1, **attributes):
            name = f"{operator}_{len(self.nodes)}"
            inputs = [each if isinstance(each, str) else self.constant(each) for each in arguments]
            results = [f"{name}:{i}" for i in range(outputs)]
            self.nodes.append(helper.make_node(operator, inputs, results, name, **attributes))
            return results[0] if outputs == 1 else results

        return add

    def conv(self, x, inputs, outputs, size=1, bias=0.0, **attributes):
        depth = inputs // attributes.get("group", 1)
        weights = self.normal(outputs, depth, size, size, deviation=(size * size * depth) ** -0.5)
        attributes.setdefault("pads", [size // 2] * 4)
        return self.Conv(x, weights, bias + self.normal(outputs, deviation=0.2), **attributes)

    def silu(self, x):
        return self.Mul(x, self.Sigmoid(x))

    def model(self, *outputs, **metadata):
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, results, self.constants)
        domains = {node.domain: 1 for node in self.nodes} | {"": self.opset}
        opsets = [helper.make_opsetid(*each) for each in domains.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        helper.set_model_props(model, metadata)
        return onnx.shape_inference.infer_shapes(model)


def small_network(g, x):
    return g.conv(g.Relu(g.conv(x, 3, 8, 3, strides=[2, 2])), 8, 4)
