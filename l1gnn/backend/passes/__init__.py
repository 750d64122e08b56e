"""Rewrites of a network that keep every output bit and make its firmware smaller."""

from l1gnn.backend.passes.fold_relu import fold_relu
from l1gnn.backend.passes.fuse_linear import fuse_linear
from l1gnn.backend.passes.move_past_max import move_past_max

# The scheduler adds `factor_edges`, in the way that suits the budget.
REWRITES = (fuse_linear, fold_relu, move_past_max)
