import pytest

from cosaving.findings import Finding
from cosaving.shortcuts.generalising import generalise
from cosaving.shortcuts.patches import signatures

NO_MAPPING = "AttributeError: module 'collections' has no attribute 'MutableMapping'"
NO_HAS_KEY = "AttributeError: 'dict' object has no attribute 'has_key'"


def finding(message, line):
    return Finding(check="launch", code="AttributeError", message=message, path="a.py", line=line)


@pytest.mark.parametrize(
    ("message", "wrong", "right", "other", "mended"),
    [
        (
            NO_MAPPING,
            "import collections\nclass Bag(collections.MutableMapping): pass\n",
            "from collections.abc import MutableMapping\nclass Bag(MutableMapping): pass\n",
            "import os, collections\r\ny = f(x, collections . MutableMapping)  # collections.MutableMapping\r\n",
            "from collections.abc import MutableMapping\r\nimport os, collections\r\n"
            "y = f(x, MutableMapping)  # collections.MutableMapping\r\n",
        ),
        (
            NO_HAS_KEY,
            "d = {}\nif d.has_key(k): pass\n",
            "d = {}\nif k in d: pass\n",
            "x = 1\nwhile self.seen[0].has_key(f(a, b).id): pass\n",
            "x = 1\nwhile f(a, b).id in self.seen[0]: pass\n",
        ),
        (
            "TypeError: Population must be a sequence.",
            "import random\nx = random.sample(names, 2)\n",
            "import random\nx = random.sample(sorted(names), 2)\n",
            "import random\nprint(random.sample(self.cards, n))\n",
            "import random\nprint(random.sample(sorted(self.cards), n))\n",
        ),
    ],
)
def test_a_repair_fits_code_with_other_names(message, wrong, right, other, mended):
    signature, patch = generalise(finding(message, 2), wrong, right)
    assert signature in signatures(finding(message, 2))
    assert patch.apply(other, finding(message, 2)) == mended


def test_an_import_that_is_still_used_is_kept():
    right = "from collections.abc import MutableMapping\nA = MutableMapping\n"
    _, patch = generalise(finding(NO_MAPPING, 2), "import collections\nA = collections.MutableMapping\n", right)
    mended = patch.apply(
        "import collections\nB = collections.MutableMapping\nC = collections.deque\n", finding(NO_MAPPING, 2)
    )
    names = {}
    exec(mended, names)
    assert (names["B"].__name__, names["C"].__name__) == ("MutableMapping", "deque")


def test_one_forgotten_module_teaches_them_all():
    _, patch = generalise(finding("Undefined name `math`", 1), "x = math.pi\n", "import math\nx = math.pi\n")
    code = '"""Doc."""\nfrom __future__ import annotations\nimport sys\nx = re.compile\n'
    assert patch.apply(code, finding("Undefined name `re`", 4)) == code.replace("import sys", "import re\nimport sys")
    assert patch.apply("x = totl.y\n", finding("Undefined name `totl`", 1)) is None


def test_only_the_finding_s_line_is_rewritten():
    message = "AttributeError: 'str' object has no attribute 'reverse'"
    _, patch = generalise(finding(message, 1), "y = s.reverse()\n", "y = s[::-1]\n")
    assert patch.apply("items.reverse()\nz = t.reverse()\n", finding(message, 2)) == "items.reverse()\nz = t[::-1]\n"


@pytest.mark.parametrize("right", ["total = 1\nprint(total)\n", "total = 1\n"])
def test_a_repair_that_rests_on_the_program_s_own_names_is_no_patch(right):
    assert generalise(finding("Undefined name `totl`", 2), "total = 1\nprint(totl)\n", right) is None


def test_a_repair_that_changes_what_the_code_means_is_no_patch():
    empty = finding("ValueError: max() arg is an empty sequence", 1)
    assert generalise(empty, "print(max(rows))\n", "print(sum(rows))\n") is None
