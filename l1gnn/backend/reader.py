"""From a model's operators to a `Network`. Whatever cannot be compiled exactly is refused."""

from l1gnn.backend import network as net
from l1gnn.backend import read_graphs, read_rows
from l1gnn.backend.exactness import check_exact
from l1gnn.backend.frontend import Model
from l1gnn.backend.network import Domain, Tensor
from l1gnn.backend.reading import Reader
from l1gnn.errors import L1gnnError
from l1gnn.reference import output_names

HANDLERS = {**read_rows.HANDLERS, **read_graphs.HANDLERS}


def read_network(model: Model) -> net.Network:
    """The model as a `Network` whose float32 reference is exact."""
    reader = Reader(model)
    for node in model.nodes:
        reader.node = node
        if node.op_type not in HANDLERS:
            raise unsupported(node.name, node.op_type)
        if reader.constants.keys() & node.outputs:
            reader.refuse("gives a tensor that has the name of a constant")
        result = HANDLERS[node.op_type](reader)
        if isinstance(result, Tensor):
            reader.tensors[node.outputs[0]] = result
        else:
            reader.constants[node.outputs[0]] = result
    network = _network(reader)
    check_exact(network)
    return network


def unsupported(name: str, op_type: str) -> L1gnnError:
    return L1gnnError(
        f"Node '{name}' is a {op_type}, which l1gnn cannot compile. It compiles "
        f"{', '.join(sorted(HANDLERS))}."
    )


def _network(reader: Reader) -> net.Network:
    names = reader.model.outputs
    outputs = tuple(reader.tensors[name] for name in names if name in reader.tensors)
    shapes = [(output.domain, output.width) for output in outputs]
    if shapes != [(Domain.EVENT, 1)] * len(names) or not isinstance(outputs[1], net.Greater):
        raise L1gnnError(
            "The outputs must be one score for each event, then its Accept, and any others one "
            "number for each event."
        )
    if len(reader.ports) != 2:
        raise L1gnnError("The inputs nodes and threshold must each go through Fields.")
    if not reader.graphs:
        raise L1gnnError(
            "The model has no RadiusGraph, CompleteGraph or Triplets; stock hls4ml suits one "
            "without a graph."
        )
    ports = reader.ports[reader.nodes_input], reader.ports[reader.threshold_input]
    return net.Network(reader.capacity, *ports, outputs, output_names(names))
