"""Samples of all-hadronic top pairs."""

from collections.abc import Iterator
from pathlib import Path

from l1gnn.cluster import Cluster
from l1gnn.data.jets.collisions import Process, simulate_jets
from l1gnn.data.jets.events import Jets
from l1gnn.data.jets.flat import write_jet_sample

_PROCESSES = {
    "ttbar": Process(resolvable_only=False, measurements=1),
    "ttbar-matched": Process(resolvable_only=True, measurements=8),
}
_CAUTION = 0.85


def generate_jets(
    recipe: str, output: Path, cluster: Cluster, *, events: int, seed: int, split: str
) -> None:
    origin = {"recipe": recipe, "events": events, "seed": seed, "split": split}
    write_jet_sample(
        output, _events(_PROCESSES[recipe], events, f"{split}/{seed}", cluster), origin
    )


def _events(process: Process, wanted: int, stream: str, cluster: Cluster) -> Iterator[Jets]:
    made, chunks = 0, range(1)
    while True:
        for jets in simulate_jets(process, stream, chunks, cluster):
            # Training draws tags until two are found, so its events need none yet.
            kept = jets.fully_matched if process.resolvable_only else jets.has_w & jets.preselected
            yield (jets := jets[kept][: wanted - made])
            if (made := made + len(jets)) == wanted:
                return
        # The chunks so far tell how many more the workers can safely start on.
        more = int(_CAUTION * chunks.stop * (wanted - made) / made) if made else 0
        chunks = range(chunks.stop, chunks.stop + max(more, 1))
