"""Turn a U-Net's weights into an ONNX graph, and run it.

A volume goes through as a batch of slices, since the runtime's 2-D convolutions are over twice as
fast as its 3-D ones. The graph's layout is thus (slices, channels, rows, columns) for both.
"""

import numpy as np

from ..._utils.arrays import Floats
from ..onnx_format import GraphWriter
from ..onnx_runtime import run_graph
from .weights import INPUT_LIMIT, Layer, UNet

SMALL_VOLUME = 150_000  # voxels; up to here the buffers that the runtime keeps stay near 50 MB
_END = 2**62  # as the stop of a slice
_DOWN, _UP = np.array([1, 3, 3, 1]) / 8, np.array([1, 2, 1]) / 4


def run_unet(net: UNet, graph: bytes, planes: Floats) -> dict[str, Floats]:
    """Run the graph of `net` on ``(inputs, *shape)``. Its outputs are ``(channels, *shape)``."""
    shape = planes.shape[1:]
    extra = [(0, new - old) for new, old in zip(net.padded_shape(shape), shape, strict=True)]
    if np.any(extra):
        planes = np.pad(planes, [(0, 0), *extra], "edge")
    slices = planes.reshape(len(planes), -1, *planes.shape[-2:]).swapaxes(0, 1)
    is_small_volume = net.ndim == 3 and planes[0].size <= SMALL_VOLUME
    return {
        name: values.swapaxes(0, 1).reshape(-1, *planes.shape[1:])[:, *map(slice, shape)]
        for name, values in run_graph(graph, {"planes": slices}, is_small_volume).items()
    }


def export_unet(net: UNet, n_outputs: int, with_hidden: bool) -> bytes:
    """Write a graph with the output "logits", and on request "hidden"."""
    graph, (first, second, *inner, last) = _UNetWriter(net.ndim), net.layers
    layers, limit = iter(inner), np.array(INPUT_LIMIT, np.float32)
    value = graph.add("Clip", graph.add_input("planes", _shape(net.n_inputs, 0)), -limit, limit)
    value = graph.convolve(value, Layer(first.filters[..., : net.n_inputs, :], first.bias), 0)
    skips = [graph.convolve(value, second, 0)]
    for level, width in enumerate(net.widths[:-1], 1):
        value = graph.convolve(graph.downsample(skips[-1], width), next(layers), level)
        skips.append(graph.convolve(value, next(layers), level))
    value = skips.pop()
    for level in reversed(range(len(skips))):
        value = graph.convolve(value, next(layers), level + 1, with_relu=False)
        value = graph.add("Add", graph.upsample(value, net.widths[level], level), skips[level])
        value = graph.convolve(value, next(layers), level)
    if with_hidden:
        graph.add_output("hidden", value, _shape(net.widths[0], 0))
    last = Layer(last.filters[..., :n_outputs], last.bias[:n_outputs])
    value = graph.convolve(value, last, 0, with_relu=False)
    graph.add_output("logits", value, _shape(n_outputs, 0))
    return graph.serialize()


class _UNetWriter(GraphWriter):
    """The layers. All treat what lies beyond the edge as zeros."""

    def __init__(self, ndim: int) -> None:
        super().__init__()
        self._is_volume = ndim == 3

    def convolve(self, source: str, layer: Layer, level: int, with_relu: bool = True) -> str:
        size, shape = len(layer.filters), _shape(len(layer.bias), level)
        filters = layer.filters.reshape(-1, *layer.filters.shape[-4:]).transpose(0, 4, 3, 1, 2)
        middle, pads = len(filters) // 2, [size // 2] * 4
        value = self.add("Conv", source, filters[middle], layer.bias, pads=pads)
        for step in (-1, 1) if middle else ():
            term = self.add("Conv", self._shift(source, step), filters[middle + step], pads=pads)
            value = self.add("Add", self.declare(term, shape), self.declare(value, shape))
        return self.declare(self.add("Relu", value) if with_relu else value, shape)

    def downsample(self, source: str, n_channels: int) -> str:
        """Halve the size, by the filter 1 3 3 1."""
        value = self._blur(source, _DOWN, n_channels, stride=2)
        if not self._is_volume:
            return value
        even, odd = (self.add("Slice", value, *np.array([[k], [_END], [0], [2]])) for k in (0, 1))
        outer = self.add("Add", self._shift(odd, -1), self._shift(even, 1))
        return self._mix(self.add("Add", even, odd), _DOWN[1], outer, _DOWN[0])

    def upsample(self, source: str, n_channels: int, level: int) -> str:
        """Double the size linearly, as a repetition and the filter 1 2 1."""
        if self._is_volume:
            source = self._repeat(source, [2, 1, 1, 1])
            outer = self.add("Add", self._shift(source, -1), self._shift(source, 1))
            source = self._mix(source, _UP[1], outer, _UP[0])
        value = self._blur(self._repeat(source, [1, 1, 2, 2]), _UP, n_channels, stride=1)
        return self.declare(value, _shape(n_channels, level))

    def _blur(self, source: str, taps: Floats, n_channels: int, stride: int) -> str:
        filters = np.tile(np.outer(taps, taps), (n_channels, 1, 1, 1))
        settings = {"pads": [1] * 4, "strides": [stride] * 2}
        return self.add("Conv", source, filters, group=n_channels, **settings)

    def _repeat(self, source: str, counts: list[int]) -> str:
        settings = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.add("Resize", source, "", np.array(counts, np.float32), **settings)

    def _shift(self, source: str, step: int) -> str:
        """Give each slice the values of the one `step` further on."""
        return self.add("Pad", source, np.array([-step, 0, 0, 0, step, 0, 0, 0]))

    def _mix(self, first: str, first_share: float, second: str, second_share: float) -> str:
        terms = (first, first_share), (second, second_share)
        return self.add("Add", *(self.add("Mul", x, np.array(share)) for x, share in terms))


def _shape(n_channels: int, level: int) -> list[int | str]:
    return [f"slices{level}", n_channels, f"rows{level}", f"columns{level}"]
