"""Turn a checkpoint into a model file, with the encoder and the head as ONNX graphs."""

import io
import warnings

import numpy as np
import onnx
import torch
from torch import nn

from twigcut.models import Model, OnnxGraph
from twigcut.models.lines import LinePredictor

from .network import LineNetwork, normalize


class _Normalizing(nn.Module):
    def __init__(self, encoder):
        super().__init__()
        self.encoder = encoder

    def forward(self, image):
        return self.encoder(normalize(image))


def _graph(module, inputs, outputs, ndim):
    planar = [name for name in (*inputs, *outputs) if name != "summary"]
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            file,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {2 + k: f"{name}{k}" for k in range(ndim)} for name in planar},
            opset_version=17,
            dynamo=False,
        )
    return OnnxGraph.from_bytes(_halved(onnx.load_from_string(file.getvalue())).SerializeToString())


def _halved(model):
    """Store the filters in 16 bits. The runtime casts them back once, when it loads them."""
    for tensor in model.graph.initializer:
        if len(tensor.dims) > 1 and tensor.data_type == onnx.TensorProto.FLOAT:
            name, values = tensor.name, onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return model


def export(checkpoint, ndim=2):
    network = LineNetwork(ndim)
    network.load_state_dict(torch.load(checkpoint)["network"])
    design = network.design
    image = {"image": torch.zeros(1, design.channels, *[64] * ndim)}
    encoding = {
        "features": torch.zeros(1, design.features, *[32] * ndim),
        "embedding": torch.zeros(1, design.embedding, *[16] * ndim),
        "summary": torch.zeros(1, 4, design.features + design.embedding + 1),
    }
    outputs = ["logits", "features", "embedding"]
    predictor = LinePredictor(
        ndim=ndim,
        encoder=_graph(_Normalizing(network.encoder), image, outputs, ndim),
        head=_graph(network.head, encoding, ["logits", "hidden"], ndim),
    )
    unary = {"logit": (0, 0, -2.0), "bias": (0.0,)}
    return Model(unary=unary, pairwise={}, network=predictor)
