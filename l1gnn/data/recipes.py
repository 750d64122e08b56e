"""The physics processes that `l1gnn generate` knows, as Pythia 8 settings."""

import re
from dataclasses import dataclass

from l1gnn.errors import L1gnnError

QCD_BINS_GEV = ("30-50", "50-75", "75-100", "100-125", "125-150", "150-175", "175-200", "200-inf")
QCD_EDGES_GEV = (*(float(limits.split("-")[0]) for limits in QCD_BINS_GEV), float("inf"))
QCD_RECIPES = tuple(f"qcd-{limits}" for limits in QCD_BINS_GEV)
MASSES_GEV, CTAUS_CM = (10, 30, 50), (1, 5, 10, 30, 50, 100)  # the paper's 18 points
JET_RECIPES = ("ttbar", "ttbar-matched")
_BEAMS = ("Beams:eCM = 14000", "Tune:pp = 15")
_NUMBER = r"(\d+(?:\.\d+)?)"
_HIGGS_MASS_GEV = 125
_LIGHTEST_LLP_GEV = 10  # below this, X cannot decay to two b quarks


@dataclass(frozen=True)
class Recipe:
    """One kind of proton-proton interaction."""

    name: str
    settings: tuple[str, ...]
    chunk_size: int  # interactions per cached file: about a minute of work


MINBIAS = Recipe("minbias", (*_BEAMS, "SoftQCD:inelastic = on"), 20_000)


def signal_name(mass_gev: float, ctau_cm: float) -> str:
    return f"llp-{mass_gev:g}gev-{ctau_cm:g}cm"


def signal_point(name: str) -> tuple[float, float] | None:
    """The mass in GeV and the cτ in cm, if this is a signal's recipe."""
    match = re.fullmatch(rf"llp-{_NUMBER}gev-{_NUMBER}cm", name)
    return (float(match[1]), float(match[2])) if match else None


GROUPS = {
    "qcd": QCD_RECIPES,
    "llp": tuple(signal_name(mass, ctau) for mass in MASSES_GEV for ctau in CTAUS_CM),
}


def find_recipe(name: str) -> Recipe:
    """The recipe called `minbias`, `qcd-LOW-HIGH` or `llp-MASSgev-CTAUcm`."""
    name = name.lower()
    if name == MINBIAS.name:
        return MINBIAS
    if name in QCD_RECIPES:
        return _qcd(name)
    if point := signal_point(name):
        return _llp(signal_name(*point), *point)
    raise L1gnnError(
        f"There is no recipe '{name}'. Use {', '.join(JET_RECIPES)}, minbias, qcd-BIN with BIN "
        f"one of {', '.join(QCD_BINS_GEV)}, or llp-MASSgev-CTAUcm, such as llp-30gev-5cm; "
        "qcd stands for all bins, and llp for the paper's 18 points."
    )


def _qcd(name: str) -> Recipe:
    _, low, high = name.split("-")
    limits = (f"PhaseSpace:pTHatMin = {low}", f"PhaseSpace:pTHatMax = {high.replace('inf', '-1')}")
    return Recipe(name, (*_BEAMS, "HardQCD:all = on", *limits), 2_000)


def _llp(name: str, mass_gev: float, ctau_cm: float) -> Recipe:
    if not _LIGHTEST_LLP_GEV <= mass_gev < _HIGGS_MASS_GEV / 2:
        raise L1gnnError(
            f"h -> XX -> 4b needs a mass from {_LIGHTEST_LLP_GEV} GeV to below "
            f"{_HIGGS_MASS_GEV / 2} GeV, not {mass_gev:g} GeV."
        )
    settings = (
        "HiggsSM:gg2H = on",
        f"25:m0 = {_HIGGS_MASS_GEV}",
        "25:onMode = off",
        f"9000006:all = X void 1 0 0 {mass_gev} 1e-15 0 0 {ctau_cm * 10}",
        "9000006:isResonance = on",
        "9000006:mayDecay = on",
        "9000006:tauCalc = off",
        "9000006:oneChannel = 1 1.0 101 5 -5",
        "25:addChannel = 1 1.0 101 9000006 9000006",
    )
    return Recipe(name, (*_BEAMS, *settings), 2_000)
