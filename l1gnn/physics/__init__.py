"""Physics figures of a model: how often it finds the right tops."""
