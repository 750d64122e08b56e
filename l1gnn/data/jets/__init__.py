"""Jets of all-hadronic top pairs: reading them, and simulating them."""
