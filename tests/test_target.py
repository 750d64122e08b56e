import pytest

from l1gnn.errors import L1gnnError
from l1gnn.settings import Budget, Target
from l1gnn.target import read_target

GOOD = (
    "part: xcvu9p-flga2104-2-e\nclock_mhz: 240\nbudget: {latency_cycles: 99, interval_cycles: 36}\n"
)


def read(tmp_path, text):
    (tmp_path / "t.yaml").write_bytes(text.encode())
    return read_target(tmp_path / "t.yaml")


def test_the_shipped_targets():
    assert read_target("VU13P") == Target()
    assert (Target().budget.lut, Target().budget.bram36) == (432_000, 672)
    other = read_target("vu9p", lanes=6)
    assert (other.clock_mhz, other.lanes, other.budget.lut) == (240, 6, 394_080)


def test_resources_default_to_one_die_of_the_chip(tmp_path):
    chip = "chip: {slrs: 2, lut: 1000, ff: 2000, dsp: 10, bram36: 4}\n"
    budget = read(
        tmp_path, GOOD.replace("xcvu9p", "other").replace("36}", "36, ff: 7}") + chip
    ).budget
    assert (budget.lut, budget.ff, budget.uram) == (500, 7, 0)
    assert Target(part="xcvu9p-x", budget=Budget(dsp=5)).budget.lut == 394_080
    assert Target(part="other").chip is None


def test_a_target_reads_as_people_type_it(tmp_path):
    typed = "\ufeff" + GOOD.replace("36}", "036, lut: 394_080}").replace("240", "'240'").replace(
        "\n", "\r\n\r\n"
    )
    assert read(tmp_path, typed) == read(tmp_path, GOOD)


@pytest.mark.parametrize(
    ("right", "wrong", "reason"),
    [
        ("clock_mhz", "clock", "t.yaml: there is no setting 'clock'; did you mean 'clock_mhz'"),
        ("latency_cycles", "latncy", "did you mean 'latency_cycles'"),
        ("clock_mhz: 240", "", "must set clock_mhz"),
        (", interval_cycles: 36", "", r"must set budget\.interval_cycles"),
        ("240", "240e6", "clock_mhz: .* less than or equal to 1000"),
        ("99", "1:39", "latency_cycles: .* valid integer"),
        ("xcvu9p", "xcku115", "does not know the size"),
        ("-2-e", "} ; exec x", "part: "),
    ],
)
def test_a_bad_target_is_refused_with_the_cause(right, wrong, reason, tmp_path):
    with pytest.raises(L1gnnError, match=reason):
        read(tmp_path, GOOD.replace(right, wrong))
