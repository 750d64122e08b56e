"""What each of PyTorch's functions means as steps. torch-geometric's layers come down to these."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor

from l1gnn import nn
from l1gnn.models.custom.values import Count, Domain, Index, Members, Node, UnsupportedError, Value
from l1gnn.qnn.function import FUNCTIONS


@dataclass(frozen=True)
class Call:
    """One call of a function on traced tensors. `known` gives the value of any that has one."""

    function: Callable[..., Any]
    given: tuple[Any, ...]
    named: dict[str, Any]
    result: Any
    module: str
    known: Callable[[Any], Value | None]

    def argument(self, place: int, name: str, default: Any = None) -> Any:
        return self.given[place] if place < len(self.given) else self.named.get(name, default)

    def rows(self, tensor: Any) -> Node:
        if not isinstance(value := self.known(tensor), Node) or value.is_graph:
            raise UnsupportedError("needs features of nodes, edges, hyperedges or events there")
        return value

    def constant(self, given: Any) -> Tensor:
        if self.known(given):
            raise UnsupportedError("needs a weight or a constant there, not a computed tensor")
        return torch.as_tensor(given).detach().double()

    def make(
        self, op: str, *inputs: Node, width: int = 0, rows: Domain | None = None, **options: Any
    ) -> Node:
        """Outside any module, a step joins the layer of its input."""
        first, own = inputs[0], "features" if inputs[0].op == "input" else inputs[0].layer
        if any(each.rows is not first.rows for each in inputs):
            raise UnsupportedError("mixes the rows of different graphs, or of nodes and edges")
        layer = self.module or ("pool" if rows == "event" else own)
        return Node(op, layer, list(inputs), rows or first.rows, width or first.width, options)

    def dense(self, x: Node, weight: Tensor, bias: Any = 0, **options: Any) -> Node:
        node = self.make("dense", x, width=len(weight), **options)
        node.weight, node.bias = weight, weight.new_zeros(len(weight)) + bias
        return node

    def affine(self, x: Node, scale: Any = 1, shift: Any = 0) -> Node:
        """Each column times a number, plus a number."""
        scale, shift = map(self.constant, (scale, shift))
        if any(
            each.shape[:-1].numel() > 1 or each.numel() not in (1, x.width)
            for each in (scale, shift)
        ):
            raise UnsupportedError("needs one constant, or one for each column")
        weight = torch.diag(scale.flatten().expand(x.width))
        return self.dense(x, weight, shift.flatten(), diagonal=True)

    def columns(self, x: Node, columns: Sequence[int]) -> Node:
        if list(columns) == list(range(x.width)):
            return x
        return self.make("columns", x, width=len(columns), columns=list(columns))

    def fetch(self, x: Node, index: Index) -> Node:
        if x.rows != ("event" if index.member is None else "nodes"):
            raise UnsupportedError("indexes rows with an index that is not theirs")
        return self.make("fetch", x, rows=index.rows, member=index.member)

    def larger(self, a: Node, b: Node) -> Node:
        excess = self.make("relu", self.make("sub", b, a, exact=True))
        return self.make("add", a, excess, exact=True)


def _picked(call: Call) -> Value | list[Value]:
    """Any way to pick or reshape columns, found by trying it on each element's number."""
    source, *others = call.given
    if not (value := call.known(source)) or isinstance(value, Members):
        raise UnsupportedError("picks from something other than features or an index")
    numbers = torch.arange(source.numel()).view(source.shape)
    found = call.function(numbers, *others, **call.named)
    parts = [
        _pick(call, value, numbers, each) for each in ([found] if torch.is_tensor(found) else found)
    ]
    return parts[0] if torch.is_tensor(found) else parts


def _pick(call: Call, value: Value, numbers: Tensor, found: Tensor) -> Value:
    if isinstance(value, Node) and value.is_graph:
        for member, row in enumerate(numbers):
            if torch.equal(row, found):
                return Index(value, member)
        if torch.equal(numbers, found):
            return value
    elif found.ndim in (1, 2) and len(found) == len(numbers) and found.numel():
        columns = found.reshape(len(found), -1) - numbers.view(len(found), -1)[:, :1]
        if (columns == columns[0]).all() and columns.max() < numbers[0].numel():
            return call.columns(value, columns[0].tolist()) if isinstance(value, Node) else value
    raise UnsupportedError("picks or reorders rows; only columns may be picked")


def _indexed(call: Call) -> Value | list[Value]:
    source, key = call.given[0], call.given[-1] if len(call.given) > 1 else None
    if call.function.__name__ == "index_select":
        key = call.argument(2, "index") if call.argument(1, "dim") % source.ndim == 0 else None
    elif (
        isinstance(key, tuple)
        and len(key) == 2
        and isinstance(key[1], slice)
        and key[1] == slice(None)
    ):
        key = key[0]
    match call.known(source), index := call.known(key):
        case Index(rows="nodes", member=None), Index(member=int()):
            return Index(index.rows, None)  # type: ignore[union-attr]
        case Node(), Index(rows=Node(order=3 | 4), member=int()):
            raise UnsupportedError(
                "takes one member of a hyperedge; sum, mean or max over them all"
            )
        case Node(), Index():
            return call.fetch(call.rows(source), index)  # type: ignore[arg-type]
        case Node(), Node(is_graph=True, order=order):
            members = (Index(index, member) for member in range(order))  # type: ignore[arg-type]
            return Members(tuple(call.fetch(call.rows(source), each) for each in members))
    if any(map(call.known, torch.utils._pytree.tree_leaves((call.given[1:], call.named)))):
        raise UnsupportedError("needs `batch`, or a row of an `edge_index`, as its index")
    return _picked(call)


def _unchanged(call: Call) -> Value:
    source, value = call.given[0], call.known(call.given[0])
    if not value or call.result.is_floating_point() != source.is_floating_point():
        raise UnsupportedError("turns features into whole numbers, or an index into features")
    return value


def _joined(call: Call) -> Value:
    tensors, axis = call.argument(0, "tensors"), call.argument(1, "dim", call.named.get("axis", 0))
    if call.result.ndim != 2 or axis % 2 != 1:
        raise UnsupportedError("joins rows; only columns may be joined")
    parts = list(map(call.rows, tensors))
    return call.make("concat", *parts, width=call.result.shape[1]) if parts[1:] else parts[0]


def _linear(call: Call) -> Value:
    weight, bias = call.constant(call.argument(1, "weight")), call.argument(2, "bias")
    if call.given[0].ndim != 2 or weight.ndim != 2:
        raise UnsupportedError("needs rows of features, and a matrix of weights")
    weight = weight if call.function.__name__ == "linear" else weight.T
    return call.dense(call.rows(call.given[0]), weight, 0 if bias is None else call.constant(bias))


def _batch_norm(call: Call) -> Value:
    if call.argument(5, "training"):
        raise UnsupportedError("has no running statistics; set track_running_stats=True")
    mean, variance = (call.constant(call.argument(n, "")) for n in (1, 2))
    gain, offset = call.argument(3, "weight"), call.argument(4, "bias")
    scale = (1 if gain is None else call.constant(gain)) / (
        variance + call.argument(7, "eps")
    ).sqrt()
    shift = (0 if offset is None else call.constant(offset)) - mean * scale
    return call.affine(call.rows(call.given[0]), scale, shift)


def _arithmetic(op: str, call: Call) -> Value:
    a, b = call.given[::-1] if op.startswith("r") else call.given
    if any(value is not None for value in call.named.values()):
        raise UnsupportedError(f"has the option {', '.join(call.named)}")
    match op := op.removeprefix("r"), call.known(a), call.known(b):
        case "div", Node(op="sum", inputs=[terms]) as total, Count(index) if _groups(index) == (
            terms.rows,
            total.rows,
        ):
            return Node("mean", total.layer, [terms], total.rows, total.width)
        case "div", _, None:
            return call.affine(call.rows(a), 1 / call.constant(b))
        case "div", _, _:
            raise UnsupportedError("divides by a computed tensor")
        case "mul", None, _:
            return call.affine(call.rows(b), a)
        case "mul", _, None:
            return call.affine(call.rows(a), b)
        case _, None, _:
            return call.affine(call.rows(b), -1 if op == "sub" else 1, a)
        case _, _, None:
            return call.affine(call.rows(a), 1, (-1 if op == "sub" else 1) * call.constant(b))
    x, y = call.rows(a), call.rows(b)
    if a.ndim != b.ndim:
        raise UnsupportedError("spreads a column along the rows; give both an axis of columns")
    x, y = (call.columns(n, [0] * max(x.width, y.width)) if n.width == 1 else n for n in (x, y))
    return call.larger(x, y) if op == "max" else call.make(op, x, y)


def _maximum(call: Call) -> Value:
    if not all(map(call.known, call.given)):
        raise UnsupportedError("needs two computed tensors")
    return _arithmetic("max", call)


def _square(call: Call) -> Value:
    if call.known(power := call.argument(1, "exponent", 2)) or power != 2:
        raise UnsupportedError("is a power other than the square")
    return call.make("mul", x := call.rows(call.given[0]), x)


def _function(name: str, call: Call) -> Value:
    x, slope = call.rows(call.given[0]), 0.0
    if name == "leaky_relu":
        slope = float(call.argument(1, "negative_slope", 0.01))
    elif call.argument(1, "alpha", 1) != 1 or call.named.get("approximate", "none") != "none":
        raise UnsupportedError("has settings other than its defaults")
    return call.make("function", x, name=name, slope=slope)


def _along_an_axis(op: str, call: Call) -> Value | list[Value]:
    source, axis = call.given[0], call.argument(1, "dim")
    value = call.known(source)
    if isinstance(value, Members) and axis == 0 and not call.argument(2, "keepdim"):
        if op == "max":
            largest = reduce(call.larger, value.parts)
            return largest if torch.is_tensor(call.result) else [largest]
        total = reduce(partial(call.make, "add", exact=True), value.parts)
        return total if op == "sum" else call.affine(total, 1 / len(value.parts))
    if op == "max" or source.ndim != 2 or axis not in (1, -1):
        raise UnsupportedError("reduces along an axis; pool with `batch`, or sum over columns")
    x = call.rows(source)
    return call.dense(x, torch.ones(1, x.width).double() / (x.width if op == "mean" else 1))


def _groups(index: Index) -> tuple[Domain, Domain]:
    """Which rows an index sends, and to which."""
    if index.member is not None and (index.member, getattr(index.rows, "order", 0)) != (1, 2):
        raise UnsupportedError("collects rows at something other than their targets or events")
    return index.rows, "event" if index.member is None else "nodes"


def _scatter(call: Call) -> Value:
    index, terms = (
        call.known(call.argument(2, "index")),
        call.argument(3, "src", call.named.get("source")),
    )
    op = call.argument(4, "reduce", "sum")
    if not isinstance(index, Index) or call.argument(1, "dim") % call.result.ndim:
        raise UnsupportedError("needs `batch`, or a row of an `edge_index`, as its index")
    if (
        call.known(call.given[0])
        or op == "prod"
        or (op != "sum" and call.named.get("include_self", True))
    ):
        raise UnsupportedError("must start from zeros, and leave them out of a max or a mean")
    if not call.known(terms) and op == "sum" and (terms == 1).all():
        return Count(index)
    (source, target), x = _groups(index), call.rows(terms)
    if x.rows is not source:
        raise UnsupportedError("collects rows by an index that is not theirs")
    if op == "amin":
        return call.affine(call.make("max", call.affine(x, -1), rows=target), -1)
    return call.make("max" if op == "amax" else op, x, rows=target)


def _at_least(call: Call) -> Value:
    value, least = call.known(call.given[0]), call.argument(1, "min")
    if call.argument(2, "max") is None and not torch.is_tensor(least):
        if isinstance(value, Count) and least == 1:
            return value
        if least == 0:
            return call.make("relu", call.rows(call.given[0]))
    raise UnsupportedError("has bounds other than a least of 0")


def _graph(call: Call) -> Value:
    bound = inspect.signature(call.function).bind(*call.given, **call.named)
    bound.apply_defaults()
    given, op = bound.arguments, call.function.__name__
    if call.known(given["batch"]) != Index("nodes", None):
        raise UnsupportedError("needs the model's `batch`")
    inputs, options = [], {"order": given.get("order", 2)}
    if "x" in given:
        slots = given.get("k") or given["max_num_neighbors"]
        options = nn.search_rule(given["x"], slots, given["loop"], given["periods"])
        options |= {"radius": float(given["r"])} if "r" in given else {}
        if (inputs := [call.rows(given["x"])])[0].rows != "nodes":
            raise UnsupportedError("needs the coordinates of nodes")
    graph = Node(op if inputs else "all_sets", op, inputs, "nodes", 1, options)
    graph.rows = graph
    return graph


_GROUPS: list[tuple[str, Callable[[Call], Value | list[Value]]]] = [
    ("chunk flip narrow repeat select split unbind", _picked),
    ("expand expand_as flatten reshape squeeze unsqueeze view", _picked),
    ("getitem index_select", _indexed),
    ("clone contiguous detach dropout float to", _unchanged),
    ("cat concat concatenate stack", _joined),
    ("linear matmul mm", _linear),
    ("batch_norm", _batch_norm),
    ("add iadd radd", partial(_arithmetic, "add")),
    ("sub isub", partial(_arithmetic, "sub")),
    ("rsub", partial(_arithmetic, "rsub")),
    ("mul imul rmul", partial(_arithmetic, "mul")),
    ("div truediv itruediv", partial(_arithmetic, "div")),
    ("maximum", _maximum),
    ("neg", lambda call: call.affine(call.rows(call.given[0]), -1)),
    ("pow square", _square),
    ("relu", lambda call: call.make("relu", call.rows(call.given[0]))),
    ("clamp clamp_min", _at_least),
    ("sum", partial(_along_an_axis, "sum")),
    ("mean", partial(_along_an_axis, "mean")),
    ("amax max", partial(_along_an_axis, "max")),
    ("index_add scatter_add scatter_reduce", _scatter),
    ("complete_graph hyperedges knn_graph radius_graph", _graph),
    *((name, partial(_function, name)) for name in FUNCTIONS),
]
# By a function's name, less its leading and trailing underscores.
HANDLERS = {name: handler for names, handler in _GROUPS for name in names.split()}
