"""What a reply must leave as it was: bytes outside the edit, and whatever the model was not shown."""

import pytest

FORMS = [
    "<<<<<<< SEARCH\n    return 5\n=======\n    return 6\n>>>>>>> REPLACE",
    "@@ limit\n-    return 5\n+    return 6",
    "@@ limit\ndef limit():\n    return 6",
    "import os\n\n# f\ufffdr\ndef limit():\n    return 6\n\nA = 1",
]
HELPERS = "".join(f"def helper_{n}(x):\n    y = x + {n}\n    return y\n\n" for n in range(20))
NOTED = '''\
# Copyright holders.
# All rights
# reserved.

"""The module."""

import os


# One,
# two,
# three.
def load(path):
    """Reads it.

    At length.
    """
    file = open(path)
    # Four,
    # five,
    # six.
    return file.read()


def save(path):
    """Writes it."""
    unseen(path)
    return None
'''
SLICE = (
    "a.py\nimport os\n\ndef load(path):\n    file = open(path)\n    return file.read()\n\ndef save(path):\n    ...\n"
)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "text",
    [
        "\ufeffimport os\r\n\r\n# f\udcfcr\r\ndef limit():\r\n    return 5\r\n\r\nA = 1\r\n",
        "import os\n\n# f\udcfcr\ndef limit():\n    return 5\n\nA = 1",
        "import os\r\n\n# f\udcfcr\r\ndef limit():  \n    return 5\r\n\nA = 1\n",
        "import os\r\r# f\udcfcr\rdef limit():\r    return 5\r\x0c\rA = 1\r",
    ],
)
def test_every_other_byte_stays(edit, text, form):
    assert edit(text, form) == text.replace("5", "6")


def test_new_lines_take_the_line_ends_of_the_file(edit):
    assert (
        edit("\ufeffA = 1\r\nB = 2", "@@\n+import os\n@@\n B = 2\n+C = 3")
        == "\ufeffimport os\r\n\r\nA = 1\r\nB = 2\r\nC = 3"
    )


def test_bytes_that_are_not_utf8(edit, refusal):
    text = "N = 5  # f\udcfcr\n"
    assert (
        edit(text, "@@\n-N = 5  # f\ufffdr\n+N = 6  # f\ufffdr")
        == edit(text, "@@\n-N = 5\n+N = 6")
        == text.replace("5", "6")
    )
    assert "not UTF-8" in refusal("a.py\n```\nN = 6  # für\n```", {"a.py": text})
    refusal("a.py\n```\nN = 6  # gr\ufffdn\n```", {"a.py": text})


def test_masked_secrets(edit, refusal):
    text = 'def f():\n    key = "AKIA' + "A1" * 8 + '"\n    return 5\n'
    assert edit(text, '@@ f\ndef f():\n    key = "[secret]"\n    return 6') == text.replace("5", "6")
    assert edit(text, '@@\n     key = "[secret]"\n-    return 5\n+    return 6') == text.replace("5", "6")
    assert "AKIA" in edit(text, '@@ f\ndef f():\n    if x:\n        key = "[secret]"')
    for reply in ('a.py\n```\n@@ f\ndef f():\n    return "[secret]"\n```', 'b.py\n```\nKEY = "[secret]"\n```'):
        message = refusal(reply, {"a.py": text})
        assert "would write [secret]" in message and "AKIA" not in message


@pytest.mark.parametrize(
    "excuse",
    [
        "# ... other helpers as before ...",
        "# ...",
        "# Rest of the code remains the same",
        "# existing code",
        "# (unchanged)",
        "... (rest of file)",
    ],
)
def test_a_comment_in_place_of_code(refusal, excuse):
    assert "leaves out code" in refusal(f"a.py\n```python\ndef new():\n    pass\n\n{excuse}\n```", {"a.py": HELPERS})


@pytest.mark.parametrize(
    "extra",
    [
        "def later():\n    ...\n",
        "def later(): ...\n",
        "class P:\n    def f(self):\n        ...\n",
        'def f():\n    """\n    >>> f()\n    Traceback:\n    ...\n    """\n',
        "# Fill the remaining length with digits\n# Skip the rest of the line\nN = 1\n",
        "try:\n    import x\nexcept ImportError:\n    ...\nprint(1)\n",
    ],
)
def test_real_stubs_and_ordinary_comments_are_fine(edit, extra):
    assert edit(HELPERS, HELPERS + extra.rstrip()).split() == (HELPERS + extra).split()


def test_a_heading_is_an_excuse_only_where_lines_go(edit, refusal):
    longer = "# Tool\nText.\n## Other functions\n"
    for block in (longer.rstrip(), "@@\n Text.\n+## Other functions"):
        assert edit("# Tool\nText.\n", block, "R.md") == longer
    styles = {"a.css": "a {}\nb {}\nc {}\n"}
    for block in ("a {}\nb {}\n/* other styles */", "@@\n-c {}\n+/* other styles */", "@@\n c {}\n+/* ... */"):
        assert "leaves out code" in refusal(f"a.css\n```\n{block}\n```", styles)


def test_such_a_comment_that_was_already_there(edit):
    text = "# ... other helpers as before ...\nN = 1\n"
    assert edit(text, text.replace("1", "2").rstrip()) == text.replace("1", "2")


def test_a_gap_with_unchanged_lines_on_both_sides_keeps_the_code(edit):
    text = "def f():\n    a = 1\n    b = 2\n    c = 3\n    return a\n"
    block = "@@ f\ndef f():\n    a = 1\n    ...\n    c = 3\n    return c"
    assert edit(text, block) == text.replace("return a", "return c")


def test_some_definitions_under_a_path_are_merged(edit):
    assert edit(HELPERS, "def helper_3(x):\n    return 0") == HELPERS.replace("y = x + 3\n    return y", "return 0")
    assert edit(HELPERS, "import os") == "import os\n\n" + "\n" + HELPERS


def test_a_whole_file_may_drop_what_was_asked_or_moved(read, edit):
    a, b = "def a():\n    pass\n", "def b():\n    pass\n"
    assert edit(a + b, b.rstrip(), requirement="Remove `a`.") == b
    assert read(f"a.py\n```\n{a}```\nb.py\n```\n{b}```", {"a.py": a + b}) == {"a.py": a, "b.py": b}


def test_a_draft_is_replaced_by_another_go(read):
    draft, new = "def wrong():\n    pass\nassert wrong()\n", "def right():\n    pass\n"
    assert read(f"```python\n{new}```", base={"s.py": draft}, seen="") == {"s.py": new}
    assert read("```python\ndef wrong():\n    return 1\n```", base={"s.py": draft}) == {
        "s.py": "def wrong():\n    return 1\n"
    }


@pytest.mark.parametrize("block", ["print(helper_1(2))", "    y = 3\n    return y", ""])
def test_a_fragment_is_no_file(refusal, block):
    refusal(f"a.py\n```python\n{block}\n```", {"a.py": HELPERS})


def test_prose_that_mentions_a_file_does_not_replace_it(refusal):
    refusal("Add this to requirements.txt:\n```\nrich\n```", {"requirements.txt": "a\nb\n"})


@pytest.mark.parametrize(
    ("block", "old", "new"),
    [
        (
            "@@ load\ndef load(path):\n    file = open(path, 'rb')\n    return file.read()",
            "(path)\n    #",
            "(path, 'rb')\n    #",
        ),
        (
            "@@ load\ndef load(path):\n    '''Mine.'''\n    file = open(path)\n    return file.read(1)",
            "read()",
            "read(1)",
        ),
        ("@@ load\n def load(path):\n+    check()\n     file = open(path)", "    file =", "    check()\n    file ="),
        ("@@ load\n-def load(path):\n+def load(path, n):\n     file = open(path)", "load(path)", "load(path, n)"),
        ("@@ load\n-def load(path):\n+def read(path):", "def load", "def read"),
        ("@@\n     file = open(path)\n-    return file.read()\n+    return 1", "file.read()", "1"),
        ("@@\n-import os\n+import sys", "import os", "import sys"),
        ("@@\n+import abc", "import os", "import abc\nimport os"),
        ("@@\n-    At length.\n+    In short.", "At length", "In short"),
        (
            "import os\n\ndef load(path):\n    file = open(path)\n    return 1\n\ndef save(path):\n    ...",
            "file.read()",
            "1",
        ),
    ],
)
def test_hidden_docstrings_and_comments_stay_where_they_were(edit, block, old, new):
    assert edit(NOTED, block, seen=SLICE) == NOTED.replace(old, new)


@pytest.mark.parametrize(
    "block",
    [
        "@@ load\ndef load(\n    name,\n):\n    return name",
        "@@\n-def load(path):\n-    file = open(path)\n-    return file.read()\n+def load(\n"
        "+    name,\n+):\n+    return name",
    ],
)
def test_a_rewritten_function_keeps_its_notes(edit, block):
    expected = NOTED.replace("load(path)", "load(\n    name,\n)").replace("    file = open(path)\n", "")
    assert edit(NOTED, block, seen=SLICE) == expected.replace("file.read()", "name")


def test_notes_go_with_their_symbol(edit):
    block = "@@\n-def load(path):\n-    file = open(path)\n-    return file.read()"
    assert (
        edit(NOTED, block, seen=SLICE).split()
        == (NOTED[: NOTED.index("# One")] + NOTED[NOTED.index("def save") :]).split()
    )


def test_a_docstring_that_was_shown_can_change(edit):
    text = 'def f():\n    """Old."""\n    return 1\n'
    assert edit(text, '@@ f\ndef f():\n    """New."""\n    return 1') == text.replace("Old", "New")
    assert edit(text, "@@ f\n def f():\n+    check()\n     return 1") == text.replace(
        "    return", "    check()\n    return"
    )


def test_a_class_that_is_only_its_docstring(edit):
    text = 'class Late(Exception):\n    """Too late."""\n'
    changed = edit(text, "@@ Late.why\ndef why(self):\n    return 1", seen="class Late(Exception):")
    assert changed == text + "\n    def why(self):\n        return 1\n"


def test_a_hidden_comment_above_a_function(edit):
    text = "/**\n * Adds.\n */\nfunction add(a) {\n  return a;\n}\n"
    block = "@@ add\n/** Mine. */\nfunction add(a, b) {\n  return a;\n}"
    assert edit(text, block, "a.js", seen=text.partition("*/")[2]) == text.replace("(a)", "(a, b)")


@pytest.mark.parametrize(
    "block",
    [
        "@@ save\ndef save(path):\n    return 1",
        "import os\nprint(1)\ndef load(path):\n    pass\ndef save(path):\n    pass",
    ],
)
def test_code_that_was_not_shown_is_never_lost(refusal, block):
    assert "not shown" in refusal(f"a.py\n```\n{block}\n```", {"a.py": NOTED}, seen=SLICE)


def test_a_file_that_was_never_shown(read, refusal):
    new = "def extra():\n    pass\n"
    assert read(f"a.py\n```\n{new}```", {"a.py": NOTED}, seen="") == {"a.py": f"{NOTED}\n\n{new}"}
    assert "not shown" in refusal("R.md\n```\nNew.\n```", {"R.md": "Old.\n"}, seen="")
