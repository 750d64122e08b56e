"""What each of a model's four forms looks like to its callers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from l1gnn.data.frames import Frames, Framing
from l1gnn.data.jets.tops import TOP_OUTPUTS
from l1gnn.design import Design
from l1gnn.errors import L1gnnError
from l1gnn.flow.export import compiled
from l1gnn.flow.model_files import ModelFile
from l1gnn.reference import Reference, read_qonnx
from l1gnn.settings import Target
from l1gnn.stimulus.beats import run_frames

EngineName = Literal["reference", "brevitas", "hls", "rtl"]
# Frames and a threshold for each in; each output by name, with a value for each frame, out.
Engine = Callable[[Frames, NDArray[np.float32]], Mapping[str, NDArray[np.float32]]]


@dataclass(frozen=True)
class Form:
    run: Engine
    framing: Framing
    output_names: tuple[str, ...]
    threshold: float | None
    is_quantized: bool = True

    @property
    def finds_tops(self) -> bool:
        return set(TOP_OUTPUTS) <= set(self.output_names)


def load_form(model: ModelFile, name: EngineName) -> Form:
    if name not in get_args(EngineName):
        raise L1gnnError(f"There is no engine '{name}'; use {', '.join(get_args(EngineName))}.")
    if name == "brevitas":  # the one form that a float model has too
        from l1gnn.models.score import outputs

        trained = model.trained()
        known = trained.framing, trained.output_names, trained.default_threshold
        return Form(partial(outputs, trained), *known, bool(trained.config.quantization))
    reference = Reference(read_qonnx(model.qonnx()))
    engine = reference.outputs if name == "reference" else _firmware(model, name)
    return Form(engine, reference.framing, reference.output_names, reference.stamp.threshold)


def _firmware(model: ModelFile, name: EngineName) -> Engine:
    from l1gnn.flow.rtl import RtlModel
    from l1gnn.tools.gxx import HlsLibrary

    folder = compiled(model, Target())
    design = Design.read(folder)
    form = HlsLibrary(folder / "hls", design) if name == "hls" else RtlModel(folder / "rtl", design)
    return partial(run_frames, design, form.play)
