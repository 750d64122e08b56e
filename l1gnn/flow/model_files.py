"""What `MODEL` stands for: a shipped name, a file from `l1gnn train`, or a QONNX file."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from l1gnn.errors import L1gnnError
from l1gnn.files import cached_folder, check_readable, digest, file_format, toolkit_digest
from l1gnn.shipped import SHIPPED, shipped_names

if TYPE_CHECKING:
    from l1gnn.models.base import Model


@dataclass(frozen=True)
class ModelFile:
    """A model's file. PyTorch and hls4ml are slow to import, so each waits until it is needed."""

    path: Path

    @staticmethod
    def find(model: str | Path) -> "ModelFile":
        """A file of the user's goes before a shipped model of the same name."""
        if not Path(model).is_file():
            if str(model) not in shipped_names():
                raise L1gnnError(
                    f"There is no model file {model}, and the shipped models are "
                    f"{', '.join(shipped_names())}."
                )
            model = SHIPPED / f"{model}.safetensors"
        check_readable(Path(model))
        return ModelFile(Path(model))

    @property
    def is_qonnx(self) -> bool:
        return file_format(self.path) != "model"

    @property
    def fastest_engine(self) -> Literal["reference", "brevitas"]:
        return "reference" if self.is_qonnx else "brevitas"

    def qonnx(self) -> Path:
        """The model as a QONNX file that the backend can compile exactly."""
        key = digest(toolkit_digest(), self.path)
        return cached_folder("exports", key, self._export) / "model.onnx"

    def trained(self) -> "Model":
        from l1gnn.models.store import load_model

        if self.is_qonnx:
            raise L1gnnError(
                f"The brevitas engine needs a file from `l1gnn train`, and {self.path} is not one."
            )
        return load_model(self.path)

    def _export(self, folder: Path) -> None:
        from l1gnn.backend.convert import check_compilable
        from l1gnn.reference import read_qonnx

        if self.is_qonnx:
            model = read_qonnx(self.path)
        else:
            from l1gnn.models.export import to_qonnx

            model = to_qonnx(self.trained())
        check_compilable(model)
        (folder / "model.onnx").write_bytes(model.SerializeToString())
