import pytest

from tests.faults.planted import FAULTS
from tests.faults.simulation import simulate


@pytest.mark.timeout(300)
async def test_no_budget_is_passed_and_no_file_or_secret_is_lost(tmp_path):
    tally = await simulate(tmp_path, 300, seed=2)
    assert tally.breaches == []
    assert tally.seen["runs"] == 300
    assert all(tally.seen[each] for each in ("accepted and undone", "resumed", "ended cancelled", "call stalled"))


@pytest.mark.parametrize("kind", FAULTS)
async def test_a_planted_fault_is_caught(tmp_path, kind):
    with FAULTS[kind]:
        tally = await simulate(tmp_path, 500, python_share=0, until=kind)
    assert kind in dict(tally.breaches)
