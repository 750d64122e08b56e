"""HyPER: message passing on all pairs of jets, then a score for every triplet."""

from collections.abc import Sequence
from itertools import pairwise
from math import comb

import torch
from torch import Tensor

from l1gnn import qnn
from l1gnn.data.jets.frames import JetFraming
from l1gnn.data.jets.tops import TOP_OUTPUTS
from l1gnn.fixed import Field
from l1gnn.models.base import Model
from l1gnn.models.hyper import features
from l1gnn.models.hyper.config import HyperConfig, Part
from l1gnn.models.hyper.selection import SCORE, Candidates, Selection
from l1gnn.ops.complete_graph import MEMBERS
from l1gnn.qnn.arithmetic import Arithmetic
from l1gnn.qnn.complete import ALL_MEMBERS, ALL_SIDES, Origin
from l1gnn.reference import OUTPUTS

THRESHOLD_FIELD = Field("threshold", SCORE.bits, False, SCORE.exponent)
_LOGIT_BITS, _GATE_EXTRA_BITS = 9, 5
_FIRST_LOGIT = -2.5  # most pairs and triplets are wrong
_GATE_GAIN, _PAIR_GAIN = 4, 0.5  # so that each weighs about as much as what it joins

Inputs = Sequence[tuple[Origin, int]]


class _Builder:
    """Makes layers at the precision of their part of the network, and notes that part."""

    def __init__(self, config: HyperConfig) -> None:
        self.config, self.network = config, config.network
        self.parts: dict[qnn.Dense, Part] = {}

    def bits(self, part: Part) -> int | None:
        quantization = self.config.quantization
        return getattr(quantization.activation_bits, part) if quantization else None

    def dense(
        self, part: Part, inputs: int, outputs: int, *, relu: bool, bias: bool = True
    ) -> qnn.Dense:
        precision, bits = None, self.bits(part)
        if bits and self.config.quantization:
            precision = qnn.Precision(getattr(self.config.quantization.weight_bits, part), bits)
        dense = qnn.Dense(inputs, outputs, relu=relu, precision=precision, bias=bias)
        self.parts[dense] = part
        return dense

    def logit(self, inputs: int) -> qnn.Dense:
        """Its few weights decide every choice, so it has bits to spare and is never pruned."""
        precision = qnn.Precision(7, _LOGIT_BITS) if self.config.quantization else None
        dense = qnn.Dense(inputs, 1, relu=False, precision=precision)
        torch.nn.init.constant_(dense.linear.bias, _FIRST_LOGIT)
        return dense


class Mlp(torch.nn.Module):
    """Hidden layers with ReLU and dropout, then a bare one: of their width, or else a logit.

    At a depth of 1 there is one hidden layer, and only a logit follows it.
    """

    def __init__(
        self, builder: _Builder, part: Part, inputs: Inputs, width: int, *, logit: bool = False
    ) -> None:
        super().__init__()
        (origins, widths), depth = zip(*inputs, strict=True), getattr(builder.network.depth, part)
        sizes = pairwise([sum(widths), *[width] * max(depth - 1, 1)])
        first, *others = (builder.dense(part, *size, relu=True) for size in sizes)
        self.first, self.others = qnn.GatherDense(first, origins), torch.nn.ModuleList(others)
        self.last = builder.logit(width) if logit else None
        if not logit and depth > 1:
            self.last = builder.dense(part, width, width, relu=False)
        self.dropout = builder.config.training.dropout

    @property
    def output_layer(self) -> qnn.Dense:
        return self.last or self.first.dense

    def hidden(self, mask: Tensor, *inputs: Tensor) -> Tensor:
        x = self._dropped(self.first(mask, *inputs))
        for dense in self.others:
            x = self._dropped(dense(x))
        return x

    def finish(self, hidden: Tensor) -> Tensor:
        return self.last(hidden) if self.last else hidden

    def forward(self, mask: Tensor, *inputs: Tensor) -> Tensor:
        return self.finish(self.hidden(mask, *inputs))

    def _dropped(self, x: Tensor) -> Tensor:
        return torch.dropout(x, self.dropout, True) if self.training and self.dropout else x


class Step(torch.nn.Module):
    """One round of edge, message, node and global updates. The last gives each edge a logit."""

    def __init__(self, builder: _Builder, widths: tuple[int, int, int], *, last: bool) -> None:
        super().__init__()
        (x, e, u), size = widths, builder.network.width
        ends: Inputs = [("source", x), ("target", x)]
        self.edge = Mlp(builder, "edges", [*ends, ("own", e), ("event", u)], size, logit=last)
        self.message = Mlp(builder, "edges", [*ends, ("own", 1 if last else size)], size)
        self.messages = qnn.MeanAndMax(self.message.output_layer, per_node=True)
        self.node = Mlp(builder, "nodes", [("own", x), ("own", 2 * size), ("event", u)], size)
        self.nodes = qnn.MeanAndMax(self.node.output_layer, per_node=False)
        self.event = Mlp(builder, "nodes", [("own", u), ("own", 2 * size)], size)

    def forward(
        self, x: Tensor, e: Tensor, u: Tensor, valid: Tensor, edges: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The new x, e and u, and the edge MLP's last hidden layer."""
        hidden = self.edge.hidden(edges, x, x, e, u)
        e = self.edge.finish(hidden)
        x = self.node(valid, x, self.messages(self.message(edges, x, x, e), edges), u)
        return x, e, self.event(valid, u, self.nodes(x, valid)), hidden


class Embedding(torch.nn.Module):
    """A triplet's sum over its jets and, with `hyperedge_pairs`, over its six edges."""

    def __init__(self, builder: _Builder) -> None:
        super().__init__()
        size, width = builder.network.width, builder.network.hyperedge_width
        self.jet = Mlp(builder, "nodes", [("own", size), ("event", size)], width)
        self.members = qnn.Gather(ALL_MEMBERS)
        self.with_pairs = builder.network.hyperedge_pairs
        if self.with_pairs:
            self.pair = builder.dense("edges", size, width, relu=True)
            self.sides = qnn.Gather(ALL_SIDES)
            self.total = qnn.Requantize(width, relu=False, bits=builder.bits("hyperedges"))

    def forward(
        self, x: Tensor, pairs: Tensor, u: Tensor, valid: Tensor, triplets: Tensor
    ) -> Tensor:
        embedding: Tensor = self.members(self.jet(valid, x, u), triplets)
        if self.with_pairs:
            embedding = self.total(embedding + self.sides(self.pair(pairs), triplets) * _PAIR_GAIN)
        return embedding


class Gate(torch.nn.Module):
    """Each feature's softmax across the triplets, times ReLU(embedding W)."""

    def __init__(self, builder: _Builder) -> None:
        super().__init__()
        width, bits = builder.network.hyperedge_width, builder.bits("hyperedges")
        self.softmax = qnn.Softmax(comb(builder.config.capacity, MEMBERS), quantized=bool(bits))
        self.transform = builder.dense("hyperedges", width, width, relu=True, bias=False)
        self.product = qnn.Requantize(width, relu=bool(bits), bits=bits)

    def forward(self, embedding: Tensor, triplets: Tensor) -> Tensor:
        gate: Tensor = self.product(
            self.softmax(embedding, triplets) * self.transform(embedding) * _GATE_GAIN
        )
        return gate


class HyPER(Model):
    """Frames of jets in; two tops out. `score` is the second top's."""

    output_names = (*OUTPUTS, *TOP_OUTPUTS)
    batch_events = 256
    config: HyperConfig
    framing: JetFraming

    def __init__(self, config: HyperConfig) -> None:
        super().__init__()
        self.config = config
        self.framing = JetFraming(
            config.capacity,
            features.JET_FIELDS,
            THRESHOLD_FIELD,
            config.data,
            selection=config.selection,
        )
        builder, network = _Builder(config), config.network
        arithmetic = Arithmetic(quantized=bool(config.quantization))
        self.jets, self.setting = qnn.Fields(features.JET_FIELDS), qnn.Fields([THRESHOLD_FIELD])
        self.graph, self.triplets = qnn.CompleteGraph(), qnn.Triplets()
        self.jet_features = features.JetFeatures(arithmetic, jet_mass=network.jet_mass)
        self.pair_features = features.PairFeatures(arithmetic)
        widths = features.NODE_FEATURES, features.EDGE_FEATURES, features.GLOBAL_FEATURES
        self.steps = []
        for number in range(1, network.steps + 1):
            self.steps.append(Step(builder, widths, last=number == network.steps))
            self.add_module(f"step{number}", self.steps[-1])
            widths = network.width, network.width, network.width
        self.embedding, self.gate = Embedding(builder), Gate(builder)
        width = network.hyperedge_width
        self.head = Mlp(builder, "hyperedges", [("own", width)] * 2, width, logit=True)
        self.candidates = Candidates(config.capacity, arithmetic)
        self.selection = Selection(arithmetic)
        self.score, self.decision = qnn.Columns([0]), qnn.Accept()
        self.parts = builder.parts

    def reconcile_steps(self) -> None:
        """The head adds the gate to the embedding, in a sum that float32 must hold exactly."""
        last = (
            self.embedding.total if self.embedding.with_pairs else self.embedding.jet.output_layer
        )
        finest = int(last.output_steps.exponent.max()) - _GATE_EXTRA_BITS
        self.gate.product.output_steps.exponent.clamp_(min=finest)

    def logits(self, nodes: Tensor, valid: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each triplet's logit of being a top and each edge's of being a W; then their masks."""
        edges, triplets = self.graph(valid), self.triplets(valid)
        x, u, kinematics = self.jet_features(self.jets(nodes), valid)
        e = self.pair_features(kinematics, edges)
        for step in self.steps:
            x, e, u, pairs = step(x, e, u, valid, edges)
        embedding = self.embedding(x, pairs, u, valid, triplets)
        return self.head(triplets, embedding, self.gate(embedding, triplets)), e, triplets, edges

    def forward(self, nodes: Tensor, valid: Tensor, threshold: Tensor) -> tuple[Tensor, ...]:
        top_logit, w_logit, triplets, _ = self.logits(nodes, valid)
        tops = self.selection(self.candidates(top_logit, w_logit, valid, triplets), triplets)
        score = self.score(tops[TOP_OUTPUTS.index("top2_score")])
        return score, self.decision(score, self.setting(threshold)), *tops
