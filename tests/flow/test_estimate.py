from l1gnn.flow.estimate import estimate
from l1gnn.settings import Target


def test_a_tighter_latency_gets_more_lanes_only_if_they_fit():
    def within(**budget):
        return estimate("llpnet-tagger", target=Target(budget=budget))

    usual, fast = within(), within(latency_cycles=120)
    assert (usual.lanes, fast.lanes, fast.over_budget) == (4, 6, {})
    assert fast.figures["latency_cycles"] <= 120 < usual.figures["latency_cycles"]
    cramped = within(latency_cycles=120, lut=int(usual.figures["lut"]))
    assert (cramped.lanes, list(cramped.over_budget)) == (4, ["latency_cycles"])
    assert cramped.over_budget["latency_cycles"].layer == "sort"


def test_the_command_names_the_budget_that_would_do(l1gnn, tmp_path):
    (target := tmp_path / "t.yaml").write_text(
        "part: xcvu13p\nclock_mhz: 360\n"
        "budget: {latency_cycles: 234, interval_cycles: 20, lut: 1000}"
    )
    done = l1gnn("estimate", "llpnet-tagger", "--target", target)
    assert done.returncode == 3, done.stderr
    assert "interval_cycles must be 27, not 20." in done.stdout
    assert "not 1,000. Layer encoder1 takes the most." in done.stdout
