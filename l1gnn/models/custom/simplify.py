"""From traced operations to steps: batch norm and ReLU join their layers, and quantizers go in."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter

import torch

from l1gnn.errors import L1gnnError
from l1gnn.fixed import Field
from l1gnn.models.custom.values import Node

_MOVES_VALUES = ("columns", "concat", "fetch", "max")


def simplified(outputs: Sequence[Node], fields: Sequence[Field]) -> list[Node]:
    """Every step that the outputs need, each after its inputs. The nodes change in place."""
    nodes = _in_order(outputs)
    users = Counter([*(each for node in nodes for each in node.inputs), *outputs])
    raw: set[Node] = set()  # input fields, which no quantizer has touched
    for node in nodes:
        if node.inputs and users[node.inputs[0]] == 1:
            _absorb(node, node.inputs[0], raw)
        if _is_shift(node):
            node.op, node.options = "scale", {"factors": node.weight.diagonal().tolist()}
        if node.op in ("input", "add", "sub", "scale", *_MOVES_VALUES) and raw >= {*node.inputs}:
            raw.add(node)
    positive: set[Node] = set()
    for node in _in_order(outputs):
        if _is_positive(node, positive, fields):
            positive.add(node)
        _add_quantizer(node, raw, positive)
    return list(_named_graphs(_in_order(outputs)))


def _in_order(outputs: Sequence[Node]) -> list[Node]:
    needs: dict[Node, list[Node]] = {}
    pending = list(outputs)
    while pending:
        if (node := pending.pop()) not in needs:
            graph = [node.rows] if isinstance(node.rows, Node) and not node.is_graph else []
            needs[node] = [*node.inputs, *graph]
            pending += needs[node]
    return sorted(TopologicalSorter(needs).static_order(), key=lambda node: node.op != "input")


def _absorb(node: Node, source: Node, raw: set[Node]) -> None:
    """Let `node` do the work of the dense step that only it reads."""
    if source.op != "dense" or source.options.get("relu"):
        return
    scales, source_scales = (bool(each.options.get("diagonal")) for each in (node, source))
    if node.op == "relu":
        node.op, node.weight, node.bias = "dense", source.weight, source.bias
        node.options = source.options | {"relu": True}
    elif (
        node.op == "function"
        and source_scales
        and _is_uniform(source)
        and "scale" not in node.options
    ):
        node.options |= {"scale": float(source.weight[0, 0]), "shift": float(source.bias[0])}
    # Raw fields differ by orders of magnitude, so their scaling stays apart from the next weights.
    elif node.op == "dense" and (scales or (source_scales and source.inputs[0] not in raw)):
        node.weight, node.bias = node.weight @ source.weight, node.weight @ source.bias + node.bias
        node.options = {"diagonal": scales and source_scales}
    else:
        return
    node.inputs, node.layer = source.inputs, node.layer if source_scales else source.layer


def _is_uniform(scaling: Node) -> bool:
    return len(scaling.weight.diagonal().unique()) == len(scaling.bias.unique()) == 1


def _is_positive(node: Node, positive: set[Node], fields: Sequence[Field]) -> bool:
    if node.op == "input" or (node.op == "columns" and node.inputs[0].op == "input"):
        return not any(fields[n].signed for n in node.options.get("columns", range(len(fields))))
    if node.op == "mul" and node.inputs[0] is node.inputs[1]:
        return True
    if node.op in ("add", "mul", "sum", "mean", *_MOVES_VALUES):
        return positive >= {*node.inputs}
    return node.op == "relu" or (node.op == "dense" and bool(node.options.get("relu")))


def _is_shift(node: Node) -> bool:
    if node.op != "dense" or node.options != {"diagonal": True} or node.bias.any():
        return False
    return bool((torch.frexp(node.weight.diagonal()).mantissa.abs() == 0.5).all())


def _add_quantizer(node: Node, raw: set[Node], positive: set[Node]) -> None:
    if node.op == "function":
        node.options["relu"] = node.inputs[0] in positive
    elif node.op in ("sum", "mean"):
        node.options = {"relu": node in positive}
    elif node.op in ("radius_graph", "knn_graph") and (x := node.inputs[0]) not in raw:
        if any(node.options["periods"]):
            raise L1gnnError(f"`{node.op}` has a period, so its coordinates must be input fields.")
        node.inputs = [
            Node("coordinates", node.layer, [x], "nodes", x.width, {"relu": x in positive})
        ]
    elif node.op in ("add", "sub", "mul") and node not in raw:
        # A sum of fetched rows stays exact, so that the next weights can act before the fetch.
        is_fetched = node.op != "mul" and all(each.op == "fetch" for each in node.inputs)
        if not (node.options.pop("exact", False) or is_fetched):
            node.inputs, node.op = [replace(node)], "quantize"
            node.options = {"relu": node in positive}


def _named_graphs(nodes: list[Node]) -> Iterator[Node]:
    """Each graph is a layer of its own, with its coordinates."""
    seen: Counter[str] = Counter()
    for node in nodes:
        if node.is_graph:
            seen[node.layer] += 1
            node.layer += str(seen[node.layer]) * (seen[node.layer] > 1)
            for each in node.inputs:
                each.layer = node.layer if each.op == "coordinates" else each.layer
        yield node
