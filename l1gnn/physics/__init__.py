"""Physics figures and plots, from the results of a model."""
