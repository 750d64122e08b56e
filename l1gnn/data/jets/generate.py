"""Samples of all-hadronic top pairs."""

from collections.abc import Iterator
from pathlib import Path

from l1gnn.data.jets.collisions import Process, simulate_jets
from l1gnn.data.jets.events import Jets
from l1gnn.data.jets.flat import write_jet_sample
from l1gnn.progress import progress

_PROCESSES = {
    "ttbar": Process(resolvable_only=False, measurements=1),
    "ttbar-matched": Process(resolvable_only=True, measurements=8),
}


def generate_jets(recipe: str, output: Path, *, events: int, seed: int, split: str) -> None:
    origin = {"recipe": recipe, "events": events, "seed": seed, "split": split}
    write_jet_sample(output, _events(recipe, events, f"{split}/{seed}"), origin)


def _events(recipe: str, wanted: int, stream: str) -> Iterator[Jets]:
    process = _PROCESSES[recipe]
    with progress(recipe, wanted) as advance:
        for jets in simulate_jets(process, stream):
            if process.resolvable_only:  # for training, which draws tags until two are found
                jets = jets[jets.fully_matched][:wanted]
            else:
                jets = jets[jets.has_w & jets.preselected][:wanted]
            yield jets
            advance(len(jets))
            if not (wanted := wanted - len(jets)):
                return
