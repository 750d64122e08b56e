"""A weight for each particle against pile-up, from its neighbours within dR = 0.3, as firmware."""

import awkward as ak
import numpy as np
import torch
from torch_geometric.loader import DataLoader

import l1gnn
from l1gnn import nn


def write_toy_events(path, events, seed):
    """Two narrow jets among softer pile-up particles. Put your own file in their place."""
    rng = np.random.default_rng(seed)
    counts = rng.integers(24, 49, events)
    event, size = np.arange(events).repeat(counts), counts.sum()
    hard = rng.random(size) < 0.3
    jets = rng.uniform(-1, 1, (events, 2, 2))[event, rng.integers(2, size=size)] * [2, np.pi]
    anywhere = rng.uniform(-1, 1, (size, 2)) * [2.5, np.pi]
    eta, phi = np.where(hard[:, None], jets + rng.normal(0, 0.1, (size, 2)), anywhere).T
    pt, phi = rng.exponential(np.where(hard, 3, 1.5)), (phi + np.pi) % (2 * np.pi) - np.pi
    columns = {"eta": eta, "phi": phi, "pt": pt, "is_hard": hard}
    ak.to_parquet(
        ak.Array({name: ak.unflatten(x.copy(), counts) for name, x in columns.items()}), path
    )


class Weights(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.EdgeConv(nn.MLP([2, 6], plain_last=False), aggr="sum")
        self.head = nn.MLP([7, 8, 1])

    def forward(self, x, batch):
        position, pt = x[:, :2], x[:, 2:] / 4
        edges = nn.radius_graph(position, 0.3, batch, max_num_neighbors=6, periods=[0, 2 * np.pi])
        return {"weight": self.head(torch.cat([pt, self.conv(pt, edges)], dim=1)).sigmoid()[:, 0]}


def fit(model, events, epochs, learning_rate):
    optimiser = torch.optim.Adam(model.parameters(), learning_rate)
    for _ in range(epochs):
        for data in DataLoader(events, batch_size=32, shuffle=True):
            loss = (model(data.x, data.batch)["weight"] - data.y).square().mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()


torch.manual_seed(0)
write_toy_events("train.parquet", 2048, seed=0)
write_toy_events("test.parquet", 500, seed=1)
inputs = l1gnn.Inputs(
    capacity=48,
    fields=[
        l1gnn.Field("eta", bits=8, signed=True, exponent=-5),
        l1gnn.Field("phi", bits=8, signed=True, exponent=-5),
        l1gnn.Field("pt", bits=7, signed=False, exponent=-2),
    ],
)
events = inputs.load("train.parquet", label="is_hard")

fit(model := Weights(), events, epochs=4, learning_rate=0.01)
fit(quantized := l1gnn.quantize(model, inputs, events), events, epochs=1, learning_rate=0.002)
l1gnn.save(quantized, "pileup.safetensors")

weights = ak.from_arrow(l1gnn.predict("pileup.safetensors", "test.parquet")["weight"])
right = ak.mean((weights > 0.5) == ak.from_parquet("test.parquet").is_hard, axis=1).to_numpy()
print(f"Accuracy on toy particles: {right.mean():.3f} +- {right.std() / len(right) ** 0.5:.3f}")
report = l1gnn.synth("pileup.safetensors", "build/pileup", data="test.parquet")
print(f"{report.verdict}: {report.latency_cycles} clocks, {report.resources.lut:,} LUT")
