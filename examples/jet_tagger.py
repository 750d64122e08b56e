"""A jet tagger on each particle's nearest neighbours, from torch-geometric to verified firmware."""

import awkward as ak
import numpy as np
import torch
from torch_geometric.loader import DataLoader
from torch_geometric.nn import MLP, EdgeConv, global_mean_pool

import l1gnn
from l1gnn.nn import knn_graph


def write_toy_jets(path, jets, seed):
    """Jets with two prongs, and as wide ones with one. Put your own file in their place."""
    rng = np.random.default_rng(seed)
    counts, is_signal = rng.integers(10, 30, jets), rng.random(jets) < 0.5
    two_prongs, turn = is_signal.repeat(counts), rng.uniform(0, np.pi, jets).repeat(counts)
    axis = np.exp(1j * turn) * rng.choice([-0.15, 0.15], len(turn)) * two_prongs
    spread = rng.normal(0, np.where(two_prongs, 0.05, 0.117), (2, len(turn)))
    eta, phi, pt_mev = axis.real + spread[0], axis.imag + spread[1], rng.gamma(1, 8e3, len(turn))
    particles = ak.unflatten(ak.zip({"deta": eta, "dphi": phi, "pt": pt_mev}), counts)
    ak.to_parquet(ak.Array({"part": particles, "is_signal": is_signal}), path)


class Tagger(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = torch.nn.BatchNorm1d(3)
        self.conv = EdgeConv(MLP([6, 8, 8], plain_last=False), aggr="max")
        self.head = MLP([8, 8, 1])

    def forward(self, x, batch):
        edge_index = knn_graph(x[:, :2], k=4, batch=batch)
        return self.head(global_mean_pool(self.conv(self.norm(x), edge_index), batch))[:, 0]


def fit(model, events, epochs, learning_rate):
    optimiser = torch.optim.Adam(model.parameters(), learning_rate)
    for _ in range(epochs):
        for data in DataLoader(events, batch_size=64, shuffle=True):
            logits = model(data.x, data.batch)
            loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, data.y)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()


torch.manual_seed(0)
write_toy_jets("train.parquet", 4096, seed=0)
write_toy_jets("test.parquet", 1000, seed=1)
columns = {"deta": "part.deta", "dphi": "part.dphi", "pt": {"name": "part.pt", "unit": "MeV"}}
inputs = l1gnn.Inputs(
    capacity=24,
    fields=[
        l1gnn.Field("deta", bits=6, signed=True, exponent=-6),
        l1gnn.Field("dphi", bits=6, signed=True, exponent=-6),
        l1gnn.Field("pt", bits=8, signed=False, exponent=-2),
    ],
    keep="pt",
    data={"columns": columns},
)
events = inputs.load("train.parquet", label="is_signal")

fit(model := Tagger(), events, epochs=6, learning_rate=0.01)
fit(quantized := l1gnn.quantize(model, inputs, events), events, epochs=2, learning_rate=0.002)
l1gnn.save(quantized, "jet-tagger.safetensors", threshold=0)

accepted = l1gnn.predict("jet-tagger.safetensors", "test.parquet")["accept"].to_numpy()
right = accepted == ak.from_parquet("test.parquet").is_signal.to_numpy()
print(f"Accuracy on toy jets: {right.mean():.3f} +- {right.std() / len(right) ** 0.5:.3f}")
report = l1gnn.synth("jet-tagger.safetensors", "build/jet-tagger", data="test.parquet")
print(f"{report.verdict}: {report.latency_cycles} clocks, {report.resources.lut:,} LUT")
