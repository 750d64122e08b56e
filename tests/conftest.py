import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from l1gnn.files import cache_folder

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def _empty_cache(tmp_path_factory):
    """Every run builds everything anew; only the installed tools are shared with the user."""
    base = tmp_path_factory.getbasetemp()
    cache = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    cache.mkdir(exist_ok=True)
    with suppress(FileExistsError):
        (cache / "tools").symlink_to(cache_folder("tools"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("L1GNN_CACHE", str(cache))
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of files that other people's programs wrote."""
    if not SHARED.is_dir():
        pytest.skip("the outside files are not in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def delphes(shared):
    """Other people's simulation of the signal and of minimum bias."""
    names = {"signal": "delphes_llp_30GeV_5cm_pu140", "minbias": "delphes_minbias_pu140"}
    return {kind: shared / f"{name}.root" for kind, name in names.items()}


@pytest.fixture(scope="session")
def l1gnn():
    """Runs the installed command."""

    def run(*arguments, cwd=None):
        command = [Path(sys.executable).parent / "l1gnn", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=cwd)

    return run
