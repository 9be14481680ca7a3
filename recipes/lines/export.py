"""Write a checkpoint as two ONNX graphs: the encoder and the head."""

import io
import warnings

import torch
from torch import nn

from .network import EMBEDDING, FEATURES, LineNetwork, normalize


class _Normalizing(nn.Module):
    def __init__(self, encoder):
        super().__init__()
        self.encoder = encoder

    def forward(self, image):
        return self.encoder(normalize(image))


def _graph(module, inputs, outputs):
    planar = [name for name in (*inputs, *outputs) if name != "summary"]
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            file,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in planar},
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue()


def graphs(checkpoint):
    network = LineNetwork()
    network.load_state_dict(torch.load(checkpoint)["network"])
    image = {"image": torch.zeros(1, 3, 64, 64)}
    encoding = {
        "features": torch.zeros(1, FEATURES, 32, 32),
        "embedding": torch.zeros(1, EMBEDDING, 16, 16),
        "summary": torch.zeros(1, 4, FEATURES + EMBEDDING + 1),
    }
    return {
        "encoder": _graph(
            _Normalizing(network.encoder), image, ["logits", "features", "embedding"]
        ),
        "head": _graph(network.head, encoding, ["logits", "hidden"]),
    }
