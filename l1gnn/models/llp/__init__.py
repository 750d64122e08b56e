"""The networks that trigger on long-lived particles: an autoencoder and a tagger."""
