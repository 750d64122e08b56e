import pickle

import pytest
import torch

from l1gnn.errors import L1gnnError
from l1gnn.models.config import read_config
from l1gnn.models.store import load_model, save_model
from tests.networks import TINY, llpnet


def config(tmp_path, text):
    (tmp_path / "c.yaml").write_bytes(text.encode())
    return read_config(tmp_path / "c.yaml")


def test_a_config_reads_as_people_type_it(tmp_path):
    read = config(
        tmp_path,
        "\ufefftraining:\r\n  learning_rate: 1e-4\r\n\r\nquantization:\r\n  weight_bits: 5\r\n",
    )
    assert (read.training.learning_rate, read.quantization.weight_bits) == (1e-4, (5,) * 8)


def test_quoted_numbers_and_capitals_mean_the_same(tmp_path):
    read = config(tmp_path, "format_version: '1'\ncapacity: '12'\ngraph: {search: All_Pairs}")
    assert (read.capacity, read.graph.search) == (12, "all_pairs")


def test_a_heading_with_nothing_under_it_means_its_defaults(tmp_path):
    read = config(tmp_path, "graph:\nquantization:\n")
    assert (read.graph.radius_mm, read.quantization.epochs) == (0.9, 10)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("graph: {radius: 1}", "graph: there is no setting 'radius'; did you mean 'radius_mm'"),
        ("graph: {neighbours: 3}", "even number"),
        ("graph: {radius_mm: .nan}", "graph.radius_mm: .*finite"),
        ("graph: {radius_mm: yes}", "radius_mm cannot be yes"),
        ("network: {feature_scales: {d0: 3}}", "power of two"),
        ("quantization: {weight_bits: [4, 4]}", "weight_bits: .*each of the 8 linear"),
        ("capacity: 8\ncapacity: 16", "'capacity' is set twice"),
        ("capacity: [", "not valid YAML"),
        ("capacity:\xa08\ngraph:", "no-break space"),
        ("network: {steps: 2}", "taken as llpnet's, since it has no `model`"),
        ("- 1", "key: value"),
        ("format_version: 2", "format version 2"),
        ("a: !!python/object/apply:print [1]", "not valid YAML"),
    ],
)
def test_a_bad_config_is_refused_with_the_cause(text, reason, tmp_path):
    with pytest.raises(L1gnnError, match=reason):
        config(tmp_path, text)


def test_a_damaged_model_is_refused(tmp_path):
    model, path = llpnet(TINY), tmp_path / "m"
    save_model(model, path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(L1gnnError, match="truncated"):
        load_model(path)
    model.decoder1.first.linear.bias.data[0] = torch.nan
    save_model(model, path)
    with pytest.raises(L1gnnError, match=r"decoder1\.first\.bias .*NaN"):
        load_model(path)


def test_a_pickle_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "m").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(L1gnnError, match="not a trained model"):
        load_model(tmp_path / "m")
    assert not (tmp_path / "ran").exists()
