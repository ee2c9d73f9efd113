"""A small way to write ONNX graphs by hand, which folding needs and a traced export cannot do."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOAT, INT = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64
Shape = Sequence[int | str]


class GraphBuilder:
    """Values are known by name. Arrays and lists passed to `op` become constants."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, kind: int, shape: Shape) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def constant(self, value: Any) -> str:
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        name = f"c{len(self._constants)}"
        kind = "f4" if array.dtype.kind == "f" else "i1" if array.dtype == np.int8 else "i8"
        self._constants.append(numpy_helper.from_array(array.astype(kind), name))
        return name

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self._node(kind, inputs, 1, attributes)[0]

    def split(self, value: str, sizes: Sequence[int]) -> list[str]:
        return self._node("Split", (value, sizes), len(sizes), {"axis": 1})

    def linear(self, value: str, weight: Any, bias: Any) -> str:
        """As torch.nn.Linear."""
        return self.op("Add", self.op("MatMul", value, weight.T), bias)

    def total(self, value: str, size: int) -> str:
        """Along the last axis, which has that size. ReduceSum's last bit would depend on the batch."""
        return self.op("MatMul", value, np.ones((size, 1)))

    def normalised(self, value: str, size: int) -> str:
        return self.op("Div", value, self.total(value, size))

    def _node(self, kind: str, inputs: Sequence[Any], outputs: int, attributes: Mapping[str, Any]) -> list[str]:
        names = [f"v{len(self._nodes)}.{index}" for index in range(outputs)]
        arguments = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self._nodes.append(helper.make_node(kind, arguments, names, **attributes))
        return names

    def serialize(self, outputs: Mapping[str, tuple[str, int, Shape]], carry: Any = None) -> bytes:
        """`carry` is what a step's carried values are before a call's first turn."""
        nodes = self._nodes + [helper.make_node("Identity", [value], [name]) for name, (value, _, _) in outputs.items()]
        results = [helper.make_tensor_value_info(name, kind, shape) for name, (_, kind, shape) in outputs.items()]
        graph = helper.make_graph(nodes, "turntrack", self._inputs, results, self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
        if carry is not None:
            helper.set_model_props(model, {"carry": json.dumps(np.asarray(carry, "f4").tolist())})
        onnx.checker.check_model(model, full_check=True)
        serialized: bytes = model.SerializeToString()
        return serialized
