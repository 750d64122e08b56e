"""Two dynamic EdgeConv blocks on 128 calorimeter hits, with both graphs built on chip."""

import awkward as ak
import numpy as np
import torch
from torch_geometric.loader import DataLoader

import l1gnn
from l1gnn import nn


def write_toy_showers(path, events, seed):
    """Showers with one core, and as wide ones with three. Put your own file in their place."""
    rng = np.random.default_rng(seed)
    counts, is_lumpy = rng.integers(64, 129, events), rng.random(events) < 0.5
    event = np.arange(events).repeat(counts)
    cores = rng.normal(0, 0.9, (events, 3, 3))[event, rng.integers(3, size=len(event))]
    offsets = rng.normal(0, 1, cores.shape)
    x, y, z = np.where(is_lumpy[event, None], cores + 0.45 * offsets, offsets).T
    hits = {"x": x, "y": y, "z": z, "energy": rng.exponential(1, len(event))}
    columns = {name: ak.unflatten(values.copy(), counts) for name, values in hits.items()}
    ak.to_parquet(ak.Array(columns | {"is_lumpy": is_lumpy}), path)


class Classifier(torch.nn.Module):
    """Each block finds 8 neighbours in the first four of its 16 learned features."""

    def __init__(self):
        super().__init__()
        self.embed = torch.nn.Linear(4, 16)
        self.block1, self.block2 = (
            nn.DynamicEdgeConv(nn.MLP([32, 16, 16]), k=8, coordinates=4, loop=False)
            for _ in range(2)
        )
        self.head = nn.MLP([16, 16, 1])

    def forward(self, x, batch):
        x = self.block2(self.block1(self.embed(x), batch), batch)
        return self.head(nn.global_mean_pool(x, batch))[:, 0]


def fit(model, events, epochs, learning_rate):
    optimiser = torch.optim.Adam(model.parameters(), learning_rate)
    for _ in range(epochs):
        for data in DataLoader(events, batch_size=32, shuffle=True):
            logits = model(data.x, data.batch)
            loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, data.y)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()


torch.manual_seed(0)
write_toy_showers("train.parquet", 2048, seed=0)
write_toy_showers("test.parquet", 500, seed=1)
fields = [l1gnn.Field(name, bits=8, signed=True, exponent=-5) for name in "xyz"]
inputs = l1gnn.Inputs(capacity=128, fields=[*fields, l1gnn.Field("energy", 8, False, -5)])
events = inputs.load("train.parquet", label="is_lumpy")

fit(model := Classifier(), events, epochs=3, learning_rate=0.005)
lean = {"weight_bits": 4, "activation_bits": 6, "sparsity": 0.5}
quantized = l1gnn.quantize(model, inputs, events, layers={"block1": lean, "block2": lean})
fit(quantized, events, epochs=2, learning_rate=0.001)
l1gnn.save(quantized, "showers.safetensors", threshold=0)

accepted = l1gnn.predict("showers.safetensors", "test.parquet")["accept"].to_numpy()
right = accepted == ak.from_parquet("test.parquet").is_lumpy.to_numpy()
print(f"Accuracy on toy showers: {right.mean():.3f} +- {right.std() / len(right) ** 0.5:.3f}")
budget = {"latency_cycles": 310, "interval_cycles": 63, "lut": 250_000, "dsp": 1_250}
target = l1gnn.Target(budget=budget)
report = l1gnn.synth("showers.safetensors", "build/showers", data="test.parquet", target=target)
print(f"{report.verdict}: {report.latency_cycles} clocks, {report.resources.lut:,} LUT")
