"""The same work as l1gnn's, done the plain way with stock tools, to measure l1gnn against."""
