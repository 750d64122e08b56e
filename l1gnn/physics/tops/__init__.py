"""How well a network finds top quarks."""
