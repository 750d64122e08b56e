"""Libraries for CMSSW, called as it calls them."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import torch

import l1gnn
from l1gnn import nn
from l1gnn.backend.writers.emulator import EmulatorSources
from l1gnn.errors import L1gnnError
from l1gnn.flow.emulator import emulator
from l1gnn.flow.emulator_check import Instance, compare, node_events
from l1gnn.flow.export import compiled
from l1gnn.flow.model_files import ModelFile
from l1gnn.models.export import to_qonnx
from l1gnn.models.score import outputs
from l1gnn.models.store import save_model
from l1gnn.reference import Reference, Stamp, read_qonnx
from l1gnn.tools.programs import compiler, run
from tests.custom import FIELDS, Lambda, random_events
from tests.networks import TINY_TAGGER, llpnet

pytestmark = pytest.mark.xdist_group("emulator")
TARGET = l1gnn.Target(lanes=2)
FIELD_NAMES = ("class", "p_T", "p t", "2 */\n#error \\")


@pytest.fixture(scope="module", autouse=True)
def _two_lanes():
    """Models this small would get one, and real ones have several."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("l1gnn.flow.emulator.target_for", lambda *_: TARGET)
        yield


@dataclass
class Built:
    model: Path
    library: Path
    sources: EmulatorSources
    events: list

    def instance(self):
        return closing(Instance(self.sources, self.library.parent))


def built(model, **options):
    library, found = emulator(model, model.parent / "out", **options), ModelFile.find(model)
    reference = Reference(read_qonnx(found.qonnx()))
    sources = EmulatorSources(compiled(found, TARGET), reference, library.stem)
    return Built(model, library, sources, list(node_events(sources.design, reference))[:100])


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    model, path = llpnet(TINY_TAGGER, 1), tmp_path_factory.mktemp("first") / "net.safetensors"
    sample = next(model.framing.read(model.framing.samples))
    scores = outputs(model, sample, model.framing.thresholds(0, len(sample)))
    model.default_threshold = float(np.median(scores["score"]))  # so that the sample tests it
    save_model(model, path)
    return built(path, name="My-Net")


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    """The same name with other weights, from a QONNX file that has no threshold."""
    model, path = to_qonnx(llpnet(TINY_TAGGER, 2)), tmp_path_factory.mktemp("second") / "net.onnx"
    Stamp().write(model)
    path.write_bytes(model.SerializeToString())
    return built(path, name="My-Net", version=2)


@pytest.fixture(scope="module")
def users(tmp_path_factory):
    """No score; outputs for events, nodes and edges; and names that C++ cannot take."""

    def forward(self, x, batch):
        edges = nn.knn_graph(x[:, :1], 2, batch)
        return {
            "Result": self.dense(nn.global_max_pool(x, batch)),
            "new": self.dense(x)[:, :1],
            "errno": self.dense(x)[edges[0]],
            "edge_index": edges,
        }

    torch.manual_seed(0)
    fields = [replace(field, name=name) for field, name in zip(FIELDS, FIELD_NAMES, strict=True)]
    model = Lambda(forward, dense=torch.nn.Linear(4, 2))
    inputs = l1gnn.Inputs(capacity=5, fields=fields)
    path = tmp_path_factory.mktemp("users") / "int.safetensors"
    l1gnn.save(l1gnn.quantize(model, inputs, random_events(5)), path)
    return built(path)


def test_names_become_identifiers(first, second, users):
    paths = [each.library.parts[-2:] for each in (first, second, users)]
    assert paths == [(name, f"{name}.so") for name in ("My_Net_v1", "My_Net_v2", "int_v1")]
    header = users.library.with_suffix(".h").read_text()
    assert re.findall(r"double (\w+);", header) == ["class_", "p_t", "p_t_2", "n2_error"]
    assert set(re.findall(r"float (\S+);", header)) == {
        "result[2]",
        "new_[5]",
        "errno_[5][2][2]",
        "errno_nodes[5][2]",
    }


def test_a_library_exports_two_functions_and_its_threads_share_no_variable(first, users):
    for library in (first.library, users.library):
        exported = run(["nm", "-DCj", "--defined-only", library], library.parent)
        assert exported.split() == ["create_model", "destroy_model"]
        table = run(["nm", "-C", "--format=sysv", library], library.parent)
        assert re.search(r"l1gnn::.*\|\.tbss", table)
        assert not re.findall(rf".*{library.stem}.*\|\.(?:bss|data)\n", table)


def test_libraries_and_instances_in_one_process_keep_apart(first, second, users):
    """All are given their events, then all predict, and only then are the results read."""
    assert first.events[3].expected["score"] != second.events[3].expected["score"]
    with ExitStack() as stack:
        turns = [
            (stack.enter_context(each.instance()), each.events[::order])
            for each in (first, second, users)
            for order in (1, -1)
        ]
        for number in range(100):
            for instance, events in turns:
                events[number].give(instance)
            for instance, _ in turns:
                instance.call("predict")
            for instance, events in turns:
                compare(events[number], instance.result())


def test_instances_run_at_once_and_move_between_threads(first, users):
    def stream(each, instance, seed):
        for number in np.random.default_rng(seed).permutation(len(each.events)):
            each.events[number].give(instance)
            instance.call("predict")  # ctypes lets other threads run meanwhile
            compare(each.events[number], instance.result())

    with ExitStack() as stack:
        libraries = [first, users] * 4
        instances = [stack.enter_context(each.instance()) for each in libraries]
        for start in range(0, 24, 8):
            with ThreadPoolExecutor(8) as threads:
                list(threads.map(stream, libraries, instances, range(start, start + 8)))


def test_a_bad_event_is_refused_and_leaves_no_trace(first, second):
    event = first.events[3]
    last_is_nan = np.r_[event.nodes[:-1], np.full_like(event.nodes[:1], np.nan)]
    with first.instance() as instance:
        for change, message in (
            ({"nodes": last_is_nan}, "pt is NaN"),
            ({"threshold": 4096.0}, "threshold must be from 0 to below 4096"),
            ({"threshold": -1e-9}, "threshold must be"),
        ):
            with pytest.raises(L1gnnError, match=message):
                replace(event, **change).give(instance)
            with pytest.raises(L1gnnError, match="call prepare_input before"):
                instance.call("predict")
            with pytest.raises(L1gnnError, match="call predict before"):
                instance.result()
            replace(event, nodes=np.tile(event.nodes, (1000, 1))).give(instance)
            instance.call("predict")
            crowded = replace(event, expected=event.expected | {"overflow": np.ones(1)})
            compare(crowded, instance.result())
    with second.instance() as instance, pytest.raises(L1gnnError, match="no threshold of its own"):
        replace(event, threshold=np.nan).give(instance)


def test_the_check_finds_a_planted_fault_and_nothing_is_written(users, tmp_path, monkeypatch):
    files = users.sources.files()
    files["int_v1.cpp"] = files["int_v1.cpp"].replace("nearbyint", "round")  # ties away from zero
    files["Makefile"] = files["Makefile"].replace("-O1", "-O0")
    monkeypatch.setattr(EmulatorSources, "files", lambda _: files)
    with pytest.raises(L1gnnError, match=r"differs from the reference in event .*unrounded"):
        emulator(users.model, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_a_rerun_replaces_only_its_own_files(first, tmp_path):
    folder = emulator(first.model, tmp_path, name="My-Net").parent
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for name in ("Makefile", "notes.txt", "src/old.h", "../outside.h"):
        (folder / name).write_text("edited")
    with (folder / ".l1gnn-files").open("a") as listing:
        listing.write("src/old.h\n../outside.h\n")
    emulator(first.model, tmp_path, name="My-Net")
    after = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert after == before | dict.fromkeys(
        [folder / "notes.txt", tmp_path / "outside.h"], b"edited"
    )

    (folder / ".l1gnn-files").unlink()
    with pytest.raises(L1gnnError, match="is in the way"):
        emulator(first.model, tmp_path, name="My-Net")


@pytest.mark.parametrize(
    "options", [{"name": ""}, {"name": "2"}, {"version": -1}, {"version": 1.5}]
)
def test_a_bad_name_or_version_is_refused(options, tmp_path):
    with pytest.raises(L1gnnError, match=f"The {next(iter(options))} must"):
        emulator("llpnet", tmp_path, **options)


PRODUCER = """
    #include "My_Net_v1.h"
    #include "emulator.h"
    #include "int_v1.h"
    #include <cstdio>
    #include <stdexcept>
    extern "C" hls4mlEmulator::Model *create_model();
    int main() {
        hls4mlEmulator::Model *model = create_model();
        My_Net_v1::Input other;
        try {
            model->prepare_input(&other);
        } catch (const std::invalid_argument &error) {
            puts(error.what());
        }
        const int_v1::Input empty{0, nullptr, true};
        int_v1::Result result;
        model->prepare_input(&empty), model->predict(), model->read_result(&result);
        delete model;
        return !result.overflow;
    }
"""


def test_the_folder_builds_and_installs_beside_the_externals(first, users, tmp_path):
    folder = shutil.copytree(users.library.parent, tmp_path / "repository" / "int_v1")
    extras, hls = tmp_path / "extras", tmp_path / "hls" / "include"
    for path in (extras / "include" / "hls4ml", extras / "lib64", hls.parent):
        path.mkdir(parents=True)
    (folder / "standalone").rename(hls)
    (hls / "emulator.h").rename(extras / "include" / "hls4ml" / "emulator.h")
    (hls / "hls_stream.h").write_text("#error the library must use its own\n")
    compiler().run(
        "-shared", "-xc++", "-", "-o", "libemulator_interface.so", folder=extras / "lib64"
    )

    settings = f"EMULATOR_EXTRAS={extras}", f"PREFIX={tmp_path}", "CXXFLAGS=-O0"
    assert "-lemulator_interface" in run(["make", "install", *settings], folder)
    assert "-shared" not in run(["make", *settings], folder)

    (tmp_path / "main.cpp").write_text(PRODUCER)
    includes = "-Iinclude", f"-I{first.library.parent}", "-Iextras/include/hls4ml"
    link = "lib64/int_v1.so", f"-Wl,-rpath,{extras / 'lib64'}"
    compiler().run("-std=c++17", *includes, "main.cpp", *link, folder=tmp_path)
    output = run(["./a.out"], tmp_path, {"LD_LIBRARY_PATH": str(extras / "lib64")})
    assert "prepare_input takes a pointer to the Input" in output
