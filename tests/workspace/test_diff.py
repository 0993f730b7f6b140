import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cosaving.workspace.diff import LineMatcher, unified_diff
from cosaving.workspace.snapshot import decode, encode

sides = st.lists(st.sampled_from("abcdefgh "), max_size=30)


@settings(derandomize=True, database=None)
@given(sides, sides)
def test_the_steps_turn_one_side_into_the_other(a, b):
    built = []
    for tag, i1, i2, j1, j2 in LineMatcher(None, a, b).get_opcodes():
        built += a[i1:i2] if tag == "equal" else b[j1:j2]
    assert built == b


def test_far_apart_changes_in_a_big_file_stay_small():
    old = "".join(f"def f{n}():\n    return 0\n\n" for n in range(5000))
    new = old.replace("f7()", "g()").replace("f4990()", "h()")
    assert sum(line[0] in "+-" for line in unified_diff({"a": old}, {"a": new}).splitlines()[2:]) == 4


def test_the_form():
    diff = unified_diff({"a.py": "x\ny\n", "same": "s"}, {"a.py": "x\nz\n", "same": "s"})
    assert diff == "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n x\n-y\n+z\n"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_applies_it(tmp_path):
    before = {
        "crlf": "a\r\nb\r\n",
        "cr": "a\rb\r",
        "open": "a\nb",
        "gone": "x\n",
        "latin": "f\udcfcr\n1\n",
        "blank": "",
        "a b": "1\n",
    }
    after = {
        "crlf": "a\r\nc\r\n",
        "cr": "a\rc\r",
        "open": "a\nb\n",
        "gone": None,
        "latin": "f\udcfcr\n2\n",
        "blank": None,
        "a b": "2\n",
    }
    after |= {"empty": "", "new": "n"}
    for path, text in before.items():
        (tmp_path / path).write_bytes(encode(text))
    subprocess.run(["git", "apply", "-"], input=encode(unified_diff(before, after)), cwd=tmp_path, check=True)
    now = {file.name: decode(file.read_bytes()) for file in tmp_path.iterdir()}
    assert now == {path: text for path, text in after.items() if text is not None}
