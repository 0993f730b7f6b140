import pytest

from cosaving.checks.stated import Command, Step, commands, named_programs, python_steps


@pytest.mark.parametrize(
    ("requirement", "steps"),
    [
        ("For example:\r\nassert f(1) == 2\r\n", [Step("assert f(1) == 2")]),
        ("It doubles, so `f(1) == 2`. For example: f(0) == 0.", [Step("assert f(1) == 2"), Step("assert f(0) == 0")]),
        ("Stop when `len(rows) == 0`.", []),
        ("It doubles. Example: assert f(1) == 2.", [Step("assert f(1) == 2")]),
        ("- `assert f('a')` and `assert not f('')`", [Step("assert f('a')"), Step("assert not f('')")]),
        ("assert f([1,\n  2]) == 3\nThanks.", [Step("assert f([1,\n  2]) == 3")]),
        ("```\ns = Stack()\nassert s.empty()\n```", [Step("s = Stack()"), Step("assert s.empty()")]),
        ('def f(x):\n    """\n    >>> f(1)\n    2\n    """', [Step("f(1)", "2")]),
        ("`slug('A b')` should return `'a-b'`.", [Step("assert slug('A b') == 'a-b'")]),
        ("`f(n)` should return `n + 1`.", []),
        ("`f(2)` returns `5`, which is wrong.", []),
        ("Currently `assert f(2) == 5` holds.", []),
        ("assert it is sorted", []),
        ("Speed this up:\ndef f(x):\n    assert len(x) > 0\n    return x", []),
    ],
)
def test_python_examples(requirement, steps):
    assert python_steps(requirement) == steps


@pytest.mark.parametrize(
    ("requirement", "found"),
    [
        ("$ python a.py 1\none\ntwo\n\nThanks.", [Command("python a.py 1", "one\ntwo")]),
        ("```\n$ node a.js\na\n\nb\n$ node a.js x\n```", [Command("node a.js", "a\n\nb"), Command("node a.js x", "")]),
        ("`python a.py 2 3` prints `5`.", [Command("python a.py 2 3", "5")]),
        ("`add DATE AMOUNT` prints `added ID`.", []),
        ("`python a.py add NAME` prints `added`.", []),
        ("`python a.py list` prints `ID DATE`.", []),
        ("`python a.py list` prints `empty` when there is nothing.", []),
        ("Now `python a.py 2` prints `5`.", []),
        ("$ python a.py <file> [--top N]\nrows", []),
    ],
)
def test_commands(requirement, found):
    assert commands(requirement) == found


def test_named_programs():
    text = "Write main.py, like old.py but not in Node.js. "
    text += "Put it in lib/solution.py. Run `node cli.js`. Create Vue.js parts."
    assert named_programs(text) == ["main.py", "lib/solution.py", "cli.js"]
