"""HyPER: the two tops of an all-hadronic event, from its jets."""
