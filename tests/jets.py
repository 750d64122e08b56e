"""Seeded random jets and HyPER networks, and jets written in other people's layouts."""

import awkward as ak
import h5py
import numpy as np
import torch
import uproot

from l1gnn.data.jets.events import Jets, energy_of, mass
from l1gnn.data.jets.flat import write_jet_sample
from l1gnn.data.jets.read import read_jets
from l1gnn.models.calibrate import quantize
from l1gnn.models.hyper.config import HyperConfig
from l1gnn.models.hyper.network import HyPER

SMALL = {"steps": 2, "width": 4, "hyperedge_width": 3, "depth": 2}


def read(*paths, reading=None):
    return Jets.join(list(read_jets(paths, reading)))


def random_jets(counts, seed=0):
    """In no order; the first six are labelled, and the b jets among them tagged."""
    rng, counts = np.random.default_rng(seed), np.asarray(counts)
    shape = len(counts), max(counts.max(), 6)
    present = np.arange(shape[1]) < counts[:, None]
    drawn = (
        26 + rng.exponential(40, shape),
        rng.uniform(-2.4, 2.4, shape),
        rng.uniform(-3, 3, shape),
    )
    pt, eta, phi = (np.float32(each) * present for each in drawn)
    label = np.int8(np.r_[1:7, np.zeros(shape[1] - 6)] * present)
    return Jets(
        present,
        pt,
        eta,
        phi,
        energy_of(pt, eta, pt / 8),
        btag=np.isin(label, (1, 4)) | present & (rng.random(shape) < 0.1),
        label=label,
        flavour=np.full(shape, -1, np.int8),
        ttbar_mass=np.full(len(counts), np.nan, np.float32),
    )


def write_random_jets(path, counts, seed=0):
    write_jet_sample(path, [random_jets(counts, seed)], {})
    return path


def hyper(settings, seed=0):
    """A HyPER with random weights, large enough that every layer matters."""
    config = HyperConfig.model_validate(settings)
    torch.manual_seed(seed)
    model = HyPER(config.model_copy(update={"quantization": None})).eval()
    for dense in model.dense_layers.values():
        torch.nn.init.kaiming_normal_(dense.linear.weight, nonlinearity="linear")
        if dense.relu and dense.has_bias:
            torch.nn.init.constant_(dense.linear.bias, 0.7)  # or narrow layers die
    frames = model.framing.frame_jets(random_jets([config.capacity] * 32, seed))
    return quantize(model, config, [frames]) if config.quantization else model


def _lists(jets, values):
    return ak.unflatten(values[jets.present], jets.counts)


def _write_root(path, name, branches, rntuple=False):
    with uproot.recreate(path) as file:
        (file.mkrntuple if rntuple else file.mktree)(name, branches)


def write_flat(path, jets, **replaced):
    names = {"pt": "pt", "eta": "eta", "phi": "phi", "e": "energy"}
    columns = {f"jet_{name}": getattr(jets, field) for name, field in names.items()}
    columns |= {"jet_bTag": np.int32(jets.btag), "jet_truthmatch": np.int32(jets.label)}
    columns = {name: values for name, values in (columns | replaced).items() if values is not None}
    _write_root(path, "Delphes", {name: _lists(jets, values) for name, values in columns.items()})


def write_nanoaod(path, jets, *, rntuple=False, nested=False, **taggers):
    """Its quarks lie on the labelled jets. Each top also radiates a quark, and its W recoils."""
    columns = {"pt": jets.pt, "eta": jets.eta, "phi": jets.phi, "mass": mass(jets.momenta())}
    columns |= taggers or {"btagDeepFlavB": np.where(jets.btag, 0.9, 0.1)}
    quarks = jets.at(jets.truth().reshape(-1, 6))
    lost = np.where(jets.truth().reshape(-1, 6) < 0, 9, 0)
    ids = [6, 24, 24, -6, -24, -24, 5, 2, -1, -5, 4, -3, 3, -3]
    mothers = [-1, 0, 1, -1, 3, 4, 0, 2, 2, 3, 5, 5, 0, 3]
    ones = np.ones((len(jets), len(ids)))
    record = {"pdgId": np.int32(ones * ids), "genPartIdxMother": np.int32(ones * mothers)}
    record |= {"pt": 50 * ones, "mass": 173 * ones}
    for name, values in (("eta", quarks.eta + lost), ("phi", quarks.phi)):
        record[name] = np.pad(values, ((0, 0), (6, 2)))
    collections = {
        "Jet": {name: _lists(jets, values) for name, values in columns.items()},
        "GenPart": {name: ak.from_regular(values) for name, values in record.items()},
    }
    flat = {f"{c}_{name}": v for c, fields in collections.items() for name, v in fields.items()}
    zipped = {name: ak.zip(fields) for name, fields in collections.items()}
    _write_root(path, "Events", zipped if nested else flat, rntuple)


def write_hyper(path, jets, *, latest):
    columns = {"e": jets.energy, "eta": jets.eta, "phi": jets.phi, "pt": jets.pt, "btag": jets.btag}
    columns |= {} if latest else {"id": jets.present}
    padding = np.nan if latest else 0
    rows = [np.where(jets.present, values, padding).astype("f4") for values in columns.values()]
    with h5py.File(path, "w") as file:
        file["INPUTS/JET" if latest else "INPUTS/jet"] = np.rec.fromarrays(rows, names=[*columns])
        labels = np.where(jets.present, jets.label, np.nan if latest else -9)
        file["LABELS/JET" if latest else "LABELS/VertexID"] = labels


def write_spanet(path, jets, *, latest):
    source, targets = ("INPUTS/Source", "TARGETS/") if latest else ("source", "")
    with h5py.File(path, "w") as file:
        for name in ("pt", "eta", "phi", "btag"):
            file[f"{source}/{name}"] = np.float32(getattr(jets, name))
        file[f"{source}/mass"] = mass(jets.momenta())
        file[f"{source}/{'MASK' if latest else 'mask'}"] = jets.present
        for top, jet in np.ndindex(2, 3):
            file[f"{targets}t{top + 1}/{('b', 'q1', 'q2')[jet]}"] = jets.truth()[:, top, jet]
