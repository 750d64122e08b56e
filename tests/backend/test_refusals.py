import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from l1gnn.backend.convert import convert
from l1gnn.errors import L1gnnError
from l1gnn.models.export import to_qonnx
from l1gnn.models.llp.autoencoder import LLPNet
from l1gnn.models.llp.config import LLPNetConfig
from l1gnn.reference import read_qonnx
from l1gnn.settings import Target
from tests.jets import SMALL, hyper
from tests.networks import TINY, llpnet


@pytest.fixture(scope="module")
def exported():
    return to_qonnx(llpnet(TINY)).SerializeToString()


@pytest.fixture
def model(exported):
    return onnx.ModelProto.FromString(exported)


def node(model, name):
    return next(each for each in model.graph.node if each.name == name)


def refused(model, reason, tmp_path, **target):
    with pytest.raises(L1gnnError, match=reason):
        convert(model, tmp_path, "net", Target(**target))


@pytest.mark.parametrize(
    ("constant", "value", "reason"),
    [
        ("encoder2/scale_3", 0.3, "'encoder2/Quant_3'.* scale 0.3, which is not a power of two"),
        ("encoder2/scale_1", 0.1, "'encoder2/Quant_1'.* not a power of two"),
        ("encoder2/zero_point_3", 1, "'encoder2/Quant_3'.* zero point"),
        ("encoder2/bits_6", 1, "bipolar"),
        ("encoder2/bits_3", 4.5, "whole bit width"),
        ("encoder2/weight_1", np.nan, "NaN or infinity in 'encoder2/weight_1'"),
        ("features/factors_1", 0.3, "'features/Mul_1_out' needs .* bits"),
    ],
)
def test_an_inexact_constant_is_named(model, constant, value, reason, tmp_path):
    stored = next(each for each in model.graph.initializer if each.name == constant)
    stored.CopyFrom(numpy_helper.from_array(np.full(stored.dims, value, np.float32), constant))
    refused(model, reason, tmp_path)


@pytest.mark.parametrize(
    ("name", "attribute", "value", "reason"),
    [
        ("encoder1/Quant_3", "rounding_mode", "HALF_UP", "rounds by HALF_UP"),
        ("graph/RadiusGraph_1", "radius", 40.0, "more than 255 steps"),
        ("graph/RadiusGraph_1", "search", "nearest", "needs a search among"),
        ("encoder1/GatherNodes_1", "end", "middle", "needs an end among"),
        ("sort/SortNodes_1", "keys", [5, 10], "malformed|needs keys"),
    ],
)
def test_a_bad_attribute_is_named(model, name, attribute, value, reason, tmp_path):
    stored = next(each for each in node(model, name).attribute if each.name == attribute)
    stored.CopyFrom(helper.make_attribute(attribute, value))
    refused(model, reason, tmp_path)


def test_an_unknown_operator_is_named(model, tmp_path):
    node(model, "decoder1/Relu_1").op_type = "Sigmoid"
    refused(model, "'decoder1/Relu_1' is a Sigmoid, which l1gnn cannot compile", tmp_path)


def test_an_unquantized_bias_is_refused(model, tmp_path):
    model.graph.initializer.append(numpy_helper.from_array(np.full(4, 0.1, np.float32), "raw"))
    node(model, "encoder1/Add_1").input[1] = "raw"
    refused(model, "'encoder1/Add_1_out' needs .* Quantize every weight, bias", tmp_path)


def test_an_accumulator_too_wide_for_float32_is_refused(tmp_path):
    wide = llpnet(TINY | {"quantization": {"weight_bits": 12, "activation_bits": 12}})
    refused(to_qonnx(wide), r"needs 2\d\.\d bits, and the reference is exact to 24", tmp_path)


def test_a_number_too_wide_for_the_cpp_is_refused(model, tmp_path):
    next(a for a in node(model, "edge_features/Table_1").attribute if a.name == "exponent").i = -70
    refused(model, "'edge_features' needs a number of more than 62 bits", tmp_path)


def test_a_constant_that_would_add_an_axis_is_refused(model, tmp_path):
    next(c for c in model.graph.initializer if c.name == "features/factors_1").dims[:] = [
        1,
        1,
        1,
        10,
    ]
    refused(model, r"'features/Mul_1'.* not shape \(1, 1, 1, 10\)|malformed", tmp_path)


def test_a_float_model_is_refused():
    with pytest.raises(L1gnnError, match="The model is in float"):
        to_qonnx(LLPNet(LLPNetConfig()))


def test_lanes_must_leave_two_beats_and_divide_a_complete_graph(model, tmp_path):
    refused(model, r"8 nodes cannot have 8 lanes.*6, 7\]", tmp_path, lanes=8)
    complete = to_qonnx(hyper({"network": SMALL, "quantization": {}}))
    refused(complete, r"8 nodes cannot have 3 lanes.*\[1, 2, 4\]", tmp_path, lanes=3)


def test_a_domain_is_never_imported(model, tmp_path):
    node(model, "decision/Accept_1").domain = "antigravity"
    onnx.save(model, tmp_path / "m.onnx")
    with pytest.raises(L1gnnError, match="domain 'antigravity'"):
        read_qonnx(tmp_path / "m.onnx")


def test_a_truncated_file_is_refused(exported, tmp_path):
    (tmp_path / "m.onnx").write_bytes(exported[:5000])
    with pytest.raises(L1gnnError, match="truncated"):
        read_qonnx(tmp_path / "m.onnx")
