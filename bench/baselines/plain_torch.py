"""LLPNet and HyPER as a user of torch-geometric and Brevitas would write them.

They use `MessagePassing`, `scatter` and `softmax` on packed batches, and Brevitas' default
quantizers at the shipped widths. Those collect statistics for their first 300 steps, which is
slow; here that ends before any timing, as it has for most of a real run.

A plain training step collates graphs that were made beforehand, and prunes nothing. Ours also
sorts, and makes the graph and the features. Both take the same batches in turn, with the same
loss, with denormals flushed, and with the config's optimisers: Muon for the matrices, fused Adam
for the rest. Neither draws or augments an epoch's batches.
Plain inference borrows our reader, features and window graph, and leaves out HyPER's choice of Ws.

With the weights of the shipped float twin, each network must give that twin's results.
"""

from functools import cache, partial
from itertools import combinations, cycle, permutations

import numpy as np
import torch
from brevitas.nn import QuantIdentity, QuantLinear, QuantReLU
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid, softplus
from torch.testing import assert_close
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import MessagePassing, MultiAggregation
from torch_geometric.utils import scatter, softmax, to_dense_batch

from l1gnn.data.jets.events import TOP_LABELS
from l1gnn.files import as_paths
from l1gnn.flow.model_files import ModelFile
from l1gnn.models import fit
from l1gnn.models.hyper.network import _GATE_GAIN, _PAIR_GAIN
from l1gnn.models.hyper.task import HyperTask
from l1gnn.models.llp.task import LLPNetTask
from l1gnn.models.score import scores

STATISTICS_STEPS = 2
WARM_UP_STEPS = STATISTICS_STEPS + 2
assert_near = partial(assert_close, rtol=1e-3, atol=1e-3)


def activation(ours):
    if not ours.bits:
        return nn.ReLU() if ours.relu else nn.Identity()
    kind = QuantReLU if ours.relu else QuantIdentity
    return kind(bit_width=ours.bits, collect_stats_steps=STATISTICS_STEPS)


def mlp(*layers):
    """Stock layers with the sizes, widths and starting weights of ours."""
    parts = []
    for ours in filter(None, layers):
        sizes = (*ours.weight.T.shape, ours.has_bias)
        bits = ours.precision and ours.precision.weight_bits
        linear = QuantLinear(*sizes, weight_bit_width=bits) if bits else nn.Linear(*sizes)
        for name in ("weight", "bias")[: 1 + ours.has_bias]:
            getattr(linear, name).data.copy_(getattr(ours.linear, name))
        parts += [linear, activation(ours)]
    return nn.Sequential(*parts)


def hidden(ours):
    """One of HyPER's MLPs, up to any last layer."""
    return mlp(ours.first.dense, *ours.others)


class EdgeConv(MessagePassing):
    """torch-geometric's own takes no edge features."""

    def __init__(self, ours):
        super().__init__(aggr="max")
        self.mlp = mlp(ours.first, ours.second)

    def forward(self, x, edge_index, edge_attr=None):
        return self.propagate(edge_index, x=x, edge_attr=edge_attr)

    def message(self, x_i, x_j, edge_attr):
        edge = [] if edge_attr is None else [edge_attr]
        return self.mlp(torch.cat([x_i, x_j - x_i, *edge], dim=1))


class LLPNet(nn.Module):
    scored_events = 32

    def __init__(self, ours):
        super().__init__()
        blocks = ours.encoder1, ours.encoder2, ours.decoder1, ours.decoder2
        self.first, *others = map(EdgeConv, blocks)
        self.others = nn.ModuleList(others)
        self.weights, self.cap = ours.error.square.weights.T, ours.config.network.track_error_cap

    @staticmethod
    def graphs(ours, frames):
        tracks, valid = ours.sort(
            ours.tracks(torch.tensor(frames.nodes)), torch.tensor(frames.valid)
        )
        x, (edge_index, _) = ours.features(tracks), ours.graph(tracks, valid)
        edge_attr, ends = ours.edge_features(tracks, edge_index), valid.sum(1).cumsum(0)
        nodes, edges = [0, *ends.tolist()], [0, *torch.searchsorted(edge_index[1], ends).tolist()]
        return [
            Data(x[a:b], edge_index[:, c:d] - a, edge_attr[c:d])
            for a, b, c, d in zip(nodes, nodes[1:], edges, edges[1:], strict=False)
        ]

    @classmethod
    def examples(cls, ours, task, batch):
        return cls.graphs(ours, task.frames[batch])

    def forward(self, batch):
        x = self.first(batch.x, batch.edge_index, batch.edge_attr)
        for block in self.others:
            x = block(x, batch.edge_index)
        return x

    def loss(self, batch):
        errors = (self(batch) - batch.x).square().mean(dim=1)
        return scatter(errors, batch.batch, dim_size=len(batch), reduce="mean").mean()

    def score(self, batch):
        errors = ((self(batch) - batch.x).square() * self.weights).sum(dim=1).clamp(max=self.cap)
        return scatter(errors, batch.batch, dim_size=len(batch), reduce="mean") / batch.x.shape[1]

    def check(self, ours, task, batch):
        frames = task.frames[batch]
        latent, _, edge_index, _ = ours.encode(*map(torch.tensor, (frames.nodes, frames.valid)))
        rebuilt = ours.decoder2(ours.decoder1(latent, edge_index), edge_index)
        assert_near(self(Batch.from_data_list(self.graphs(ours, frames))), rebuilt)


class Hypergraph(Data):
    def __inc__(self, key, value, *arguments, **keywords):
        return self.num_edges if key == "side_index" else super().__inc__(key, value)


@cache
def complete(jets):
    """The edges, the triplets, and each triplet's three pairs of opposite edges."""
    edges, triplets = list(permutations(range(jets), 2)), list(combinations(range(jets), 3))
    sides = [
        [edges.index(way) for pair in combinations(triplet, 2) for way in (pair, pair[::-1])]
        for triplet in triplets
    ]
    lists = (edges, 2), (triplets, 3), (sides, 6)
    return [torch.tensor(rows, dtype=torch.long).view(-1, n).T.contiguous() for rows, n in lists]


class Step(MessagePassing):
    def __init__(self, ours):
        super().__init__(aggr=["mean", "max"])
        self.edge, self.edge_last = hidden(ours.edge), mlp(ours.edge.last)
        self.to_message, self.node, self.event = (
            nn.Sequential(hidden(each), mlp(each.last))
            for each in (ours.message, ours.node, ours.event)
        )
        self.pool = MultiAggregation(["mean", "max"])

    def forward(self, x, e, u, edge_index, batch):
        spread = u.index_select(0, batch)
        pairs = self.edge_updater(edge_index, x=x, e=e, u=spread)
        e = self.edge_last(pairs)
        x = self.node(torch.cat([x, self.propagate(edge_index, x=x, e=e), spread], dim=1))
        return x, e, self.event(torch.cat([u, self.pool(x, batch, dim_size=len(u))], dim=1)), pairs

    def edge_update(self, x_j, x_i, e, u_i):
        return self.edge(torch.cat([x_j, x_i, e, u_i], dim=1))

    def message(self, x_j, x_i, e):
        return self.to_message(torch.cat([x_j, x_i, e], dim=1))


class HyPER(nn.Module):
    scored_events = 256

    def __init__(self, ours):
        super().__init__()
        self.settings, self.steps = ours.config.training, nn.ModuleList(map(Step, ours.steps))
        self.jet = nn.Sequential(hidden(ours.embedding.jet), mlp(ours.embedding.jet.last))
        self.pair, self.total = mlp(ours.embedding.pair), activation(ours.embedding.total)
        self.transform, self.gate = mlp(ours.gate.transform), activation(ours.gate.product)
        self.head = nn.Sequential(hidden(ours.head), mlp(ours.head.last))

    @staticmethod
    def graphs(ours, frames):
        valid = torch.tensor(frames.valid)
        x, u, kinematics = ours.jet_features(ours.jets(torch.tensor(frames.nodes)), valid)
        e, graphs = ours.pair_features(kinematics, ours.graph(valid)).flatten(1, 2), []
        counts, places = valid.sum(1).tolist(), valid.shape[1]
        ends = {jets: complete(jets)[0] for jets in set(counts)}
        slots = {n: t * (places - 1) + (s - t - 1) % places for n, (s, t) in ends.items()}
        for n, jets in enumerate(counts):
            edges, triplets, sides = complete(jets)
            links = {"edge_index": edges, "member_index": triplets, "side_index": sides}
            graphs.append(
                Hypergraph(x[n, :jets], edge_attr=e[n, slots[jets]], u=u[n, None], **links)
            )
        return graphs

    @classmethod
    def examples(cls, ours, _, batch):
        graphs, tops = cls.graphs(ours, batch.frames), 1 << torch.tensor(TOP_LABELS)
        for graph, bits in zip(graphs, 1 << torch.tensor(batch.labels).long(), strict=True):
            (a, b, c), (d, e) = bits[graph.member_index], bits[graph.edge_index]
            graph.is_top = torch.isin(a | b | c, tops.sum(1)).float()
            graph.is_w = torch.isin(d | e, tops[:, 1:].sum(1)).float()
        return graphs

    def forward(self, batch):
        """Each triplet's logit, each edge's, and each triplet's event."""
        x, e, u = batch.x, batch.edge_attr, batch.u
        for step in self.steps:
            x, e, u, pairs = step(x, e, u, batch.edge_index, batch.batch)
        jets = self.jet(torch.cat([x, u.index_select(0, batch.batch)], dim=1))
        members, sides = (
            sum(rows.index_select(0, each) for each in index)
            for rows, index in ((jets, batch.member_index), (self.pair(pairs), batch.side_index))
        )
        embedding = self.total(members + sides * _PAIR_GAIN)
        event = batch.batch[batch.member_index[0]]
        shares = softmax(embedding, event, num_nodes=len(u))
        gate = self.gate(shares * self.transform(embedding) * _GATE_GAIN)
        return self.head(torch.cat([embedding, gate], dim=1))[:, 0], e[:, 0], event

    def loss(self, batch):
        (top, w, event), per_event = self(batch), partial(scatter, dim_size=len(batch))
        entropy = partial(binary_cross_entropy_with_logits, reduction="none")
        of_tops = per_event(entropy(top, batch.is_top), event, reduce="mean")
        of_ws = per_event(entropy(w, batch.is_w), batch.batch[batch.edge_index[1]], reduce="mean")
        weight = self.settings.alpha * per_event(batch.is_top, event, reduce="max")

        true = batch.is_top.nonzero()[:, 0]
        wrong = per_event(top.exp() * (1 - batch.is_top), event).log()
        sides = batch.side_index[:, true].view(3, 2, -1)
        pairs = logsigmoid(w[sides]).logsumexp(dim=1).log_softmax(dim=0)
        choices = softplus(wrong[event[true]] - top[true]) - (pairs * batch.is_w[sides[:, 0]]).sum(
            0
        )
        choice = self.settings.choice_weight * choices.sum() / max(len(true), 1)
        return (weight * of_tops + (1 - weight) * of_ws).mean() + choice

    def score(self, batch):
        """That of the best triplet that shares no jet with the very best."""
        top, _, event = self(batch)
        jets = (1 << batch.member_index - batch.ptr[event]).sum(dim=0)
        top, _ = to_dense_batch(top, event, -torch.inf, batch_size=len(batch))
        jets, _ = to_dense_batch(jets, event, batch_size=len(batch))
        taken = jets.gather(1, top.argmax(dim=1, keepdim=True))
        return top.masked_fill(jets & taken > 0, -torch.inf).amax(dim=1).sigmoid()

    def check(self, ours, task, batch):
        packed = Batch.from_data_list(self.examples(ours, task, batch))
        assert_near(self.loss(packed), task.loss(ours, batch))
        assert_near(self.score(packed).numpy(), scores(ours, batch.frames))


class AnyTracksTask(LLPNetTask):
    """The shipped sample is signal, which takes as long as background; no result is kept."""

    def holds_signal(self, path):
        return False


NETWORKS, TASKS = {"llpnet": LLPNet, "hyper": HyPER}, {"llpnet": AnyTracksTask, "hyper": HyperTask}


def prepared(model_name, files):
    """Our model, its task, and the first epoch's batches but for any small remainders."""
    ours = ModelFile.find(model_name).trained()
    task = TASKS[model_name](ours, as_paths(files), [])
    batches = [each for each in task.batches(0) if 2 * len(each) > task.settings.batch_events]
    if not batches:
        raise ValueError(f"The files have too few events for a batch of {model_name}.")
    return ours, task, batches


def stepper(batches, step):
    """Each call steps on the next batch, round and round, and gives its number of events."""
    turns = cycle(batches)

    @fit._flushing_denormals()
    def run():
        step(batch := next(turns))
        return len(batch)

    for _ in range(WARM_UP_STEPS):
        run()
    return run


def linear_layers(network):
    return [each for each in network.modules() if isinstance(each, nn.Linear)]


def linear_parameters(network):
    tensors = [tensor for each in linear_layers(network) for tensor in (each.weight, each.bias)]
    return sum(tensor.numel() for tensor in tensors if tensor is not None)


def plain_training(model_name, files):
    ours, task, batches = prepared(model_name, files)
    kind, twin = NETWORKS[model_name], ModelFile.find(model_name).twin()
    with torch.no_grad():
        kind(twin).check(twin, task, batches[0])
        network, examples = kind(ours), [kind.examples(ours, task, batch) for batch in batches]
    if linear_parameters(network) != linear_parameters(ours):
        raise AssertionError(f"The plain {model_name} has another size than ours.")
    weights, rate = (
        [x.weight for x in linear_layers(network)],
        ours.config.quantization.learning_rate,
    )
    matrices = [weight for weight in weights if task.uses_muon and min(weight.shape) > 1]
    others = [each for each in network.parameters() if all(each is not m for m in matrices)]
    optimisers = [torch.optim.Adam(others, rate, fused=True)]
    if matrices:
        decay = fit._MUON_WEIGHT_DECAY
        optimisers.append(torch.optim.Muon(matrices, rate, decay, adjust_lr_fn="match_rms_adamw"))

    def step(graphs):
        for optimiser in optimisers:
            optimiser.zero_grad()
        network.loss(Batch.from_data_list(graphs)).backward()
        for optimiser in optimisers:
            optimiser.step()

    return ours, network, stepper(examples, step)


def training_step(model_name, files):
    """A function that does one plain quantization-aware step, and gives its number of events."""
    return plain_training(model_name, files)[-1]


def our_training_step(model_name, files):
    """The same for a step of l1gnn's quantized phase, from the shipped weights."""
    ours, task, batches = prepared(model_name, files)
    for dense in ours.dense_layers.values():
        dense.kept.copy_(dense.linear.weight != 0)
    rate = ours.config.quantization.learning_rate
    optimisers = list(fit.Run(task)._optimisers(ours.train(), rate).values())
    return stepper(batches, lambda batch: fit._step(ours, optimisers, task.loss(ours, batch)))


def inference(model_name, files):
    """A function that reads the files and gives each event's score, from the plain network."""
    ours, network, _ = plain_training(model_name, files)  # its quantizers need their scales
    network.eval()

    @torch.no_grad()
    def run():
        chunks = (network.graphs(ours, frames) for frames in ours.framing.read(as_paths(files)))
        batches = (batch for each in chunks for batch in DataLoader(each, network.scored_events))
        return np.concatenate([network.score(batch).numpy() for batch in batches])

    return run
