"""b tags, drawn from a jet's flavour and pT at the rates of Delphes' ATLAS card."""

from dataclasses import replace

import numpy as np

from l1gnn.data.jets.events import Jets

BOTTOM, CHARM, LIGHT, UNKNOWN = 5, 4, 0, -1


def tagged(jets: Jets, rng: np.random.Generator) -> Jets:
    """The jets with fresh tags. One of unknown flavour keeps the tag it has."""
    pt = jets.pt
    rates = {
        BOTTOM: 24 * np.tanh(0.003 * pt) / (1 + 0.086 * pt),
        CHARM: 0.2 * np.tanh(0.02 * pt) / (1 + 0.0034 * pt),
        LIGHT: 0.002 + 7.3e-6 * pt,
    }
    rate = np.select([jets.flavour == kind for kind in rates], list(rates.values()), jets.btag)
    return replace(jets, btag=jets.present & (rng.random(pt.shape) < rate))
