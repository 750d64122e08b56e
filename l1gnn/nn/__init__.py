"""Graph layers that train in PyTorch and Brevitas, and know their own QONNX form."""

from l1gnn.nn.complete import CompleteGraph, Gather, GatherDense, Places, Triplets
from l1gnn.nn.dense import Dense, Precision, Requantize
from l1gnn.nn.edge_conv import EdgeConv
from l1gnn.nn.graph import Accept, EdgeDifference, GlobalMean, GlobalSum, RadiusGraph, SortNodes
from l1gnn.nn.pools import BestOf, Global, MeanAndMax
from l1gnn.nn.rows import (
    Columns,
    Concat,
    Fields,
    Quantize,
    Scale,
    Sum,
    SumOfSquares,
    Table,
    WideMul,
)
from l1gnn.nn.softmax import Softmax

__all__ = [
    "Accept",
    "BestOf",
    "Columns",
    "CompleteGraph",
    "Concat",
    "Dense",
    "EdgeConv",
    "EdgeDifference",
    "Fields",
    "Gather",
    "GatherDense",
    "Global",
    "GlobalMean",
    "GlobalSum",
    "MeanAndMax",
    "Places",
    "Precision",
    "Quantize",
    "RadiusGraph",
    "Requantize",
    "Scale",
    "Softmax",
    "SortNodes",
    "Sum",
    "SumOfSquares",
    "Table",
    "Triplets",
    "WideMul",
]
