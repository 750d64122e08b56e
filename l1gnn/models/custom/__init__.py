"""A user's own network: traced into a list of steps, quantized, stored and exported."""
