from tests.scripted import fenced

TASK = "Write clamp(x) in solution.py. Negative numbers become zero.\nassert clamp(3) == 3"
RIGHT = fenced("solution.py", "def clamp(x):\n    return max(x, 0)")
WRONG = fenced("solution.py", "def clamp(x):\n    return abs(x)")
FAULT = '"Negative numbers become zero": it gives 2 for -2.'


def acceptance(*claims):
    cases = "".join(f"\n\ndef test_{n}():\n    assert {claim}\n" for n, claim in enumerate(claims))
    return f"```python\nfrom solution import clamp\n{cases}```"


async def test_a_fault_that_only_the_tester_sees_is_mended(build, server):
    run = await build(TASK, WRONG, acceptance("clamp(-2) == 0"), FAULT, RIGHT, policy="thorough")
    assert [call.reserved.role for call in run.calls] == ["programmer", "tester", "reviewer", "programmer"]
    assert "clamp(-2)" in server.prompts[2]
    assert "abs(x)" not in server.prompts[1]
    assert run.pending == {"solution.py": "def clamp(x):\n    return max(x, 0)\n"}


async def test_a_wrong_test_with_no_support_in_the_requirement_changes_nothing(build):
    run = await build(
        TASK, RIGHT, acceptance("clamp(-2) == 2"), '"must give the size": it gives 0.', WRONG, policy="thorough"
    )
    assert (run.finished.status, len(run.calls)) == ("passed", 3)
    assert "max(x, 0)" in run.pending["solution.py"]


async def test_a_change_that_breaks_a_passing_test_is_dropped(build):
    run = await build(TASK, RIGHT, acceptance("clamp(-2) == 2", "clamp(-1) == 0"), FAULT, WRONG, policy="thorough")
    assert "max(x, 0)" in run.pending["solution.py"]


async def test_a_change_that_fails_the_free_checks_is_dropped(build):
    broken = fenced("solution.py", "def clamp(x):\n    return -x")
    run = await build(TASK, RIGHT, acceptance("clamp(-2) == 2"), FAULT, broken, policy="thorough")
    assert run.finished.status == "passed"
    assert "max(x, 0)" in run.pending["solution.py"]
