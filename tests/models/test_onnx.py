"""The graphs that twigcut writes, those that it accepts, and how it runs them."""

import base64
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import twigcut
from tests.helpers.toy_predictor import Threshold
from tests.training.test_backprop import logits_of, noisy_net
from twigcut.models import Model, OnnxGraph, Prediction, onnx_format, onnx_runtime
from twigcut.models.unet.graph import export_unet, run_unet
from twigcut.training.networks.backprop import forward


@pytest.mark.parametrize("shape", [(19, 26), (1, 40), (32, 16), (7, 9, 10), (1, 1, 1), (16, 8, 12)])
def test_an_exported_unet_gives_what_training_computes(shape):
    net = noisy_net(5, (16, 32, 16), len(shape))
    planes = np.random.default_rng(0).normal(0, 3, (5, *shape))
    outputs = run_unet(net, export_unet(net, 3, with_hidden=True), planes)
    hidden = forward(net, planes)[-1].source[tuple(slice(1, n + 1) for n in shape)]
    assert outputs["logits"] == pytest.approx(logits_of(net, planes, 3), abs=1e-4)
    assert outputs["hidden"] == pytest.approx(np.moveaxis(hidden, -1, 0), abs=1e-4)


def test_an_exported_unet_is_standard_onnx():
    for ndim in (3, 2):
        net = noisy_net(2, (16, 16), ndim)
        graph = export_unet(net, 1, with_hidden=False)
        onnx.checker.check_model(graph, full_check=True)
    planes = np.random.default_rng(0).normal(size=(2, 6, 8)).astype(np.float32)
    (expected,) = ReferenceEvaluator(graph).run(None, {"planes": planes[np.newaxis]})
    assert run_unet(net, graph, planes)["logits"] == pytest.approx(expected[0], abs=1e-4)


@pytest.mark.parametrize("shape", [(60, 70), (20, 24, 22)])
def test_threads_share_a_session_and_change_no_bit(shape):
    net = noisy_net(5, (16, 32), len(shape))
    graph, planes = export_unet(net, 1, False), np.random.default_rng(0).normal(size=(5, *shape))
    alone = run_unet(net, graph, planes)["logits"]
    n_opened = onnx_runtime._open_session.cache_info().misses
    with ThreadPoolExecutor(4) as pool:
        for outputs in pool.map(run_unet, [net] * 8, [graph] * 8, [planes] * 8):
            assert np.array_equal(outputs["logits"], alone)
    assert onnx_runtime._open_session.cache_info().misses == n_opened


def test_a_model_that_is_loaded_again_reuses_its_sessions(beetle):
    twigcut.segment(beetle.image, beetle.seeds)
    n_opened = onnx_runtime._open_session.cache_info().misses
    twigcut.segment(
        beetle.image, beetle.seeds, model=pickle.loads(pickle.dumps(twigcut.load_model()))
    )
    assert onnx_runtime._open_session.cache_info().misses == n_opened


def value(name):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, None)


def model_of(nodes, **parts):
    """``y = c − x``, where `nodes` or `parts` give ``c``."""
    functions = parts.pop("functions", [])
    nodes = [*nodes, helper.make_node("Sub", ["c", "x"], ["y"])]
    graph = helper.make_graph(nodes, "test", [value("x")], [value("y")], **parts)
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, ir_version=8, opset_imports=opsets, functions=functions)


def constant(tensor):
    return helper.make_node("Constant", [], ["c"], value=tensor)


def sparse(tensor):
    return helper.make_sparse_tensor(tensor, numpy_helper.from_array(np.array([0])), [1])


def branches(tensor):
    branch = helper.make_graph([], "branch", [], [value("c")], [tensor])
    return helper.make_node("If", ["x"], ["c"], then_branch=branch, else_branch=branch)


TENSOR_HOLDERS = {
    "initializer": lambda tensor: model_of([], initializer=[tensor]),
    "constant": lambda tensor: model_of([constant(tensor)]),
    "subgraph": lambda tensor: model_of([branches(tensor)]),
    "sparse initializer": lambda tensor: model_of([], sparse_initializer=[sparse(tensor)]),
    "sparse constant": lambda tensor: model_of(
        [helper.make_node("Constant", [], ["c"], sparse_value=sparse(tensor))]
    ),
    "function": lambda tensor: model_of(
        [], functions=[helper.make_function("", "f", [], ["c"], [constant(tensor)], [])]
    ),
}


@pytest.mark.parametrize("where", TENSOR_HOLDERS)
def test_a_tensor_may_not_name_a_file(where):
    tensor = numpy_helper.from_array(np.float32([1]), "c")
    tensor.data_location = TensorProto.DEFAULT
    OnnxGraph.from_bytes(TENSOR_HOLDERS[where](tensor).SerializeToString())
    onnx.external_data_helper.set_external_data(tensor, "weights.bin")
    tensor.ClearField("raw_data")
    with pytest.raises(ValueError, match="external data"):
        OnnxGraph.from_bytes(TENSOR_HOLDERS[where](tensor).SerializeToString())


def test_the_check_follows_every_field_of_onnx_that_leads_to_a_tensor():
    names = {"ModelProto": "model", "TrainingInfoProto": "training", "FunctionProto": "function"}
    names |= {"GraphProto": "graph", "NodeProto": "node", "AttributeProto": "attribute"}
    names |= {"SparseTensorProto": "sparse", "TensorProto": "tensor"}
    children = {
        names.get(name, name): fields
        for name, message in onnx.ModelProto.DESCRIPTOR.file.message_types_by_name.items()
        if (
            fields := {
                field.number: names[field.message_type.name]
                for field in message.fields
                if field.message_type and field.message_type.name in names
            }
        )
    }
    assert children | {"tensor": {}} == onnx_format._CHILDREN


def test_only_standard_operators_and_whole_graphs_are_accepted():
    custom = helper.make_node("EPContext", [], ["c"], domain="com.microsoft")
    with pytest.raises(ValueError, match="custom operator"):
        OnnxGraph.from_bytes(model_of([custom]).SerializeToString())
    with pytest.raises(ValueError, match="damaged"):
        OnnxGraph.from_bytes(model_of([]).SerializeToString()[:20])


def test_a_graph_that_cannot_run_gives_one_line_and_prints_nothing(capfd):
    graph = OnnxGraph.from_bytes(model_of([]).SerializeToString())
    with pytest.raises(twigcut.InputError, match=r"^the model's network cannot run \(.*again$"):
        graph.run(x=np.zeros(3))
    assert capfd.readouterr() == ("", "")


class Exported(Threshold):
    kind: Literal["exported"] = "exported"
    graph: OnnxGraph

    def predict(self, encoding, hints, window):
        return Prediction({1: 40 * self.graph.run(x=encoding[window.slices])["y"]})


def test_a_model_file_holds_an_exported_graph(beetle, tmp_path):
    tensor, path = numpy_helper.from_array(np.float32([0.45]), "c"), tmp_path / "model.json"
    graph = OnnxGraph.from_bytes(model_of([constant(tensor)]).SerializeToString())
    Model.following(Exported(level=0, graph=graph)).save(path)
    assert (twigcut.segment(beetle.image, model=path).mask == beetle.truth).mean() > 0.995

    onnx.external_data_helper.set_external_data(tensor, "weights.bin")
    outside = base64.b64encode(model_of([constant(tensor)]).SerializeToString())
    path.write_text(path.read_text().replace(graph.root, outside.decode()))
    with pytest.raises(twigcut.InputError, match=r"cannot use the model .*another file"):
        twigcut.load_model(path)


def test_the_runtime_is_imported_late_silent_and_without_telemetry(monkeypatch):
    code = """
import os, sys, twigcut
def audit(event, args):
    if event == "import" and args[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(audit)
twigcut.load_model()
print("loaded")
twigcut.segment([[9, 9, 200, 200]] * 3, [[1, 0, 0, 2]] * 3)
print({"onnx", "twigcut.training"} & set(sys.modules))
"""
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout.split(), done.stderr) == (["loaded", "1", "set()"], "")
