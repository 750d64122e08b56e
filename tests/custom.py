"""Users' networks, drawn at random from all that `l1gnn.quantize` takes."""

import awkward as ak
import numpy as np
import torch
import torch_geometric.nn as pyg
from torch_geometric.data import Batch, Data

import l1gnn
from l1gnn import nn
from l1gnn.fixed import snap

FIELDS = (
    l1gnn.Field("eta", 6, True, -3),
    l1gnn.Field("phi", 6, True, -3),
    l1gnn.Field("z", 7, True, -4),
    l1gnn.Field("pt", 5, False, -2),
)
POOLS = (nn.global_add_pool, nn.global_max_pool, nn.global_mean_pool)
ACTIVATIONS = ("relu",) * 6 + ("tanh", "elu", "leaky_relu", "gelu", "sigmoid")


def random_events(capacity, events=24, seed=0):
    rng = np.random.default_rng(seed)
    rows = (rng.normal(0, [1, 2, 1, 3], (n, 4)) for n in rng.integers(1, capacity + 1, events))
    return [Data(x=torch.as_tensor(snap(np.clip(x, -3.1, [9, 3.1, 9, 9]), FIELDS))) for x in rows]


def write_events(path, events):
    columns = {f.name: [e.x[:, n].tolist() for e in events] for n, f in enumerate(FIELDS)}
    ak.to_parquet(ak.Array(columns), path)
    return path


class Lambda(torch.nn.Module):
    """`function(self, x, batch)`, with the given submodules."""

    def __init__(self, function, **modules):
        super().__init__()
        self.function = function
        for name, module in modules.items():
            self.add_module(name, module)

    def forward(self, x, batch):
        return self.function(self, x, batch)


class RandomNetwork(torch.nn.Module):
    """Each run makes the same choices, and the first makes the modules."""

    def __init__(self, seed):
        super().__init__()
        self.seed, self.parts = seed, torch.nn.ModuleList()
        self.capacity = int(np.random.default_rng([seed, 1]).integers(5, 20 if seed % 2 else 9))

    def forward(self, x, batch):
        self.rng, self.used = np.random.default_rng(self.seed), 0
        raw, u, outputs = x, None, {}
        x = self.part(lambda: torch.nn.BatchNorm1d(4))(x) if self.maybe() else x
        edges = self.graph(raw, x, batch)
        for number in range(self.between(1, 2)):
            edges = self.graph(raw, x, batch) if number and self.maybe() else edges
            new, edge_rows, u = self.block(raw, x, edges, u, batch)
            if new.shape[1] == x.shape[1]:
                x = x + new
            else:
                x = torch.cat([x[:, :2], new], dim=1) if self.maybe() else new
        if self.maybe(0.3):
            rows = torch.cat([x[edges[0]], x[edges[1]]], dim=1) if edge_rows is None else edge_rows
            outputs |= {"of_edges": self.mlp(rows, self.between(1, 2)), "edge_index": edges}
        if self.capacity < 9 and self.maybe():
            sets = nn.hyperedges(batch, self.between(3, 4))
            rows = self.mlp(getattr(x[:, :3][sets], self.pick("sum", "mean", "amax"))(0), 2)
            if self.maybe():
                outputs |= {"of_sets": rows, "sets": sets}
            else:
                outputs["best_set"] = self.pick(*POOLS)(rows, batch[sets[0]], int(batch.max()) + 1)
        if self.maybe(0.4):
            outputs["of_nodes"] = self.mlp(x, self.between(1, 2))
        if not outputs or self.maybe():
            pooled = torch.cat([self.pick(*POOLS)(x, batch), *([] if u is None else [u])], dim=1)
            name, width = self.pick(("score", 1), ("logits", 3))
            outputs[name] = self.part(lambda: torch.nn.Linear(pooled.shape[1], width))(pooled)
        return outputs

    def graph(self, raw, x, batch):
        kind = self.pick("radius", "radius", "knn", "learned", "learned radius", "complete")
        loop, dimensions = self.maybe(), self.between(1, 4)
        slots = self.between(1, 4) + loop
        if kind == "complete" and self.capacity < 9:
            return nn.complete_graph(batch)
        periods = [None, 2 * np.pi, None, 4][:dimensions] if self.maybe() else None
        points = raw[:, :dimensions]
        if kind.startswith("learned"):
            points, periods = self.part(lambda: torch.nn.Linear(x.shape[1], dimensions))(x), None
        if kind.endswith("radius"):
            radius = (0.9 if kind == "radius" else 0.4) * dimensions
            return nn.radius_graph(points, radius, batch, loop, slots, periods=periods)
        return nn.knn_graph(points, slots, batch, loop, periods=periods)

    def block(self, raw, x, edges, u, batch):
        (source, target), size = edges, x.shape[1]
        width, aggr = self.pick(size, self.between(2, 5)), self.pick("max", "max", "sum", "mean")
        match self.pick("theirs", "ours", "sage", "updates"):
            case "theirs":
                conv = self.part(lambda: pyg.EdgeConv(self.new_mlp(2 * size, width), aggr))
                return conv(x, edges), None, u
            case "ours":
                apart = raw[source][:, 2:] - raw[target][:, 2:]
                conv = self.part(lambda: nn.EdgeConv(self.new_mlp(2 * size + 2, width), aggr))
                return conv(x, edges, apart.square() / 8 if self.maybe() else apart), None, u
            case "sage":
                return self.part(lambda: pyg.SAGEConv(size, width, aggr))(x, edges).relu(), None, u
        u = self.pick(*POOLS[1:])(x, batch) if u is None else u
        e = self.mlp(torch.cat([x[source], x[target], u[batch[source]]], dim=1), 3)
        e = e * self.mlp(e, 1).sigmoid() if self.maybe(0.3) else e
        gathered = nn.scatter(e, target, 0, len(x), self.pick(aggr, "min"))
        x = self.mlp(torch.cat([x, gathered, u[batch]], dim=1), width)
        return x, e, self.mlp(torch.cat([u, nn.global_mean_pool(x, batch)], dim=1), 2)

    def new_mlp(self, inputs, outputs):
        rng = np.random.default_rng([self.seed, self.used])
        return nn.MLP(
            [inputs, *rng.integers(3, 6, rng.integers(3)).tolist(), outputs],
            act=str(rng.choice(ACTIVATIONS)),
            norm=[None, "batch_norm"][rng.integers(2)],
            act_first=bool(rng.integers(2)),
            plain_last=bool(outputs < 3 or rng.integers(2)),
        )

    def mlp(self, x, outputs):
        return self.part(lambda: self.new_mlp(x.shape[1], outputs))(x)

    def part(self, make):
        self.used += 1
        if self.used > len(self.parts):
            self.parts.append(make())
        return self.parts[self.used - 1]

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def maybe(self, chance=0.5):
        return bool(self.rng.random() < chance)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]


def random_network(seed):
    """A quantized network, its float model, events for it, and a number of lanes."""
    torch.manual_seed(seed)
    model = RandomNetwork(seed)
    events = random_events(model.capacity, seed=seed)
    data = Batch.from_data_list(events)
    for _ in range(20):  # for the batch norms' statistics
        model(data.x, data.batch)
    bits = {name: model.between(*span) for name, span in _BITS.items()}
    inputs = l1gnn.Inputs(capacity=model.capacity, fields=FIELDS, keep="pt")
    quantized = l1gnn.quantize(model, inputs, events, **bits)
    has_ring = any(step.op == "all_sets" for step in quantized.network.steps)
    lanes = [n for n in range(1, 5) if not (has_ring and model.capacity % n)]
    return quantized, model.eval(), events, model.pick(*lanes)


_BITS = {
    "weight_bits": (3, 6),
    "activation_bits": (5, 8),
    "output_bits": (6, 10),
    "coordinate_bits": (3, 7),
}
