"""The config file of a model."""

from pathlib import Path
from typing import Any

import yaml

from l1gnn.errors import L1gnnError, check_format
from l1gnn.files import check_readable
from l1gnn.models.hyper.config import HyperConfig
from l1gnn.models.llpnet_config import LLPNetConfig
from l1gnn.models.settings import FORMAT_VERSION
from l1gnn.shipped import find_config

AnyConfig = HyperConfig | LLPNetConfig
_CONFIGS: dict[str, type[AnyConfig]] = {"hyper": HyperConfig, "llpnet": LLPNetConfig}
_LARGEST_FILE_BYTES = 100_000


def checked_config(given: dict[str, Any], source: object) -> AnyConfig:
    """The config of the model that `given` names, or else LLPNet's."""
    kind = str(given.get("model", "llpnet")).lower()
    if kind not in _CONFIGS:
        raise L1gnnError(f"{source}: model must be {' or '.join(_CONFIGS)}, not '{kind}'.")
    return _CONFIGS[kind].checked(given, source)


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(None, None, f"'{name}' is set twice", key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def read_config(path: str | Path) -> AnyConfig:
    """A checked config from a YAML file, or that of the shipped model of this name."""
    path = find_config(path)
    check_readable(path)
    if path.stat().st_size > _LARGEST_FILE_BYTES:
        raise L1gnnError(f"{path} is too large for a config ({_LARGEST_FILE_BYTES} bytes at most).")
    try:
        with path.open("rb") as file:
            given = yaml.load(file, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise L1gnnError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(given, dict):
        raise L1gnnError(f"{path} must hold `key: value` settings.")
    check_format(path, given.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
    # A heading with nothing under it means its defaults; YAML reads it as null.
    return checked_config(
        {key: {} if value is None else value for key, value in given.items()}, path
    )
