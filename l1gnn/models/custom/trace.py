"""Runs a user's model on sample events, and notes what PyTorch is asked to compute.

A real run, unlike a symbolic one, sees through any `MessagePassing` layer and any Python.
"""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves
from torch_geometric.data import Data

from l1gnn.errors import L1gnnError
from l1gnn.models.custom.operations import HANDLERS, Call
from l1gnn.models.custom.values import Index, Members, Node, Refused, UnsupportedError, Value

_OF_SHAPE_ALONE = ("new_zeros", "new_ones", "zeros_like", "ones_like")
_READS_VALUES = (
    "item",
    "tolist",
    "numpy",
    "array",
    "bool",
    "int",
    "float",
    "index",
    "equal",
    "allclose",
)
_HINTS = {
    "softmax": "; let the model return logits",
    "log_softmax": "; let the model return logits",
    "layer_norm": "; batch norm has one",
    "knn": "; use l1gnn.nn.knn_graph",
    "radius": "; use l1gnn.nn.radius_graph",
}


def run(model: torch.nn.Module, x: Tensor, batch: Tensor) -> Any:
    """A model takes `x` and `batch`, or one `Data` that holds them."""
    if len(inspect.signature(model.forward).parameters) == 1:
        return model(Data(x=x, batch=batch))
    return model(x, batch)


def trace(model: torch.nn.Module, x: Tensor, batch: Tensor) -> tuple[Any, Callable[[Any], Node]]:
    """What the model returns, and the way to find the last step of any tensor in that."""
    x, batch, tracer = x.clone(), batch.clone(), _Tracer()
    tracer.note(x, Node("input", "input", [], "nodes", x.shape[1]))
    tracer.note(batch, Index("nodes", None))
    with ExitStack() as hooks:
        for name, module in list(model.named_modules())[1:]:
            hooks.enter_context(
                module.register_forward_pre_hook(lambda *_, n=name: tracer.modules.append(n))
            )
            hooks.enter_context(module.register_forward_hook(lambda *_: tracer.leave()))
        with tracer:
            return run(model, x, batch), tracer.output


class _Tracer(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.modules: list[str] = []
        self._values: dict[int, tuple[Tensor, Value]] = {}  # a tensor that is kept keeps its id

    def leave(self) -> None:
        self.modules.pop()

    def note(self, tensor: Tensor, value: Value) -> None:
        self._values[id(tensor)] = tensor, value

    def known(self, given: Any) -> Value | None:
        return self._values.get(id(given), (None, None))[1]

    def output(self, tensor: Any) -> Node:
        if isinstance(value := self.known(tensor), Refused):
            raise L1gnnError(value.reason)
        if not isinstance(value, Node):
            raise L1gnnError(
                "The model must return features of its nodes, edges, hyperedges or events: a "
                "tensor, or a tuple or dict of them, which may hold an edge_index too."
            )
        return value

    def __torch_function__(self, function: Any, _: Any, given: Any = (), named: Any = None) -> Any:
        named = named or {}
        values = [value for each in tree_leaves((given, named)) if (value := self.known(each))]
        result, name = function(*given, **named), function.__name__.strip("_")
        if not values or name in _OF_SHAPE_ALONE:
            return result
        changed = given[0] if name == "setitem" else result
        tensors = [each for each in tree_leaves(changed) if torch.is_tensor(each)]
        if not tensors and name not in _READS_VALUES:
            return result
        refused = next((value for value in values if isinstance(value, Refused)), None)
        if not tensors:
            if any(map(_holds_features, values)):
                why = "reads a value into Python, and firmware takes the same steps for every event"
                raise L1gnnError(self._message(name, why))
            return result
        layer = self.modules[0] if self.modules else ""
        try:
            if refused or name not in HANDLERS:
                raise UnsupportedError(f"has no form in firmware{_HINTS.get(name, '')}")
            found = HANDLERS[name](Call(function, tuple(given), named, result, layer, self.known))
            parts, reason = found if isinstance(found, list) else [found], "gives places"
        except UnsupportedError as error:
            parts, reason = [], str(error)
        message = refused.reason if refused else self._message(name, reason)
        fallback = Refused(message, any(map(_holds_features, values)))
        for place, tensor in enumerate(tensors):
            self.note(tensor, parts[place] if place < len(parts) else fallback)
        return result

    def _message(self, name: str, reason: str) -> str:
        where = f"'{self.modules[-1]}'" if self.modules else "the model's forward"
        return f"`{name}` in {where} {reason}."


def _holds_features(value: Value) -> bool:
    if isinstance(value, Refused):
        return value.from_features
    return isinstance(value, Members) or (isinstance(value, Node) and not value.is_graph)
