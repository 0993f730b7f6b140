import pytest

SHAPES = """\
def area(shape):
    if shape:
        return shape.area
    return 0


def volume(shape):
    if shape:
        return shape.volume
    return 0
"""
MENDED = SHAPES.removesuffix("0\n") + "1\n"


def swap(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE"


@pytest.mark.parametrize(
    "block",
    [
        swap("        return shape.volume\n    return 0", "        return shape.volume\n    return 1"),
        swap("    return shape.volume\nreturn 0", "    return shape.volume\nreturn 1"),
        swap("def volume(shape):\n    ...\n    return 0", "def volume(shape):\n    ...\n    return 1"),
        "@@ volume\n-    return 0\n+    return 1",
        "@@ volume\n-return 0\n+return 1",
        "@@ volume\n-     return 0\n+     return 1",
        "@@ def volume(shape):\n-    return 0\n+    return 1",
        "@@ a.volume @@\n-    return 0\n+    return 1\n@@",
        "@@ a.py::volume\n-    return 0\n+    return 1",
        "@@ volume\ndef volume(shape):\n-    return 0\n+    return 1",
        "@@\n         return shape.volume\n-    return 0\n+    return 1",
        "@@\n        return shape.volume\n-    return 0\n+    return 1",
        "@@\n def volume(shape):\n ...\n-    return 0\n+    return 1",
        "--- a/a.py\n+++ b/a.py\n@@ -70,9 +70,1 @@\n         return shape.volume\n-    return 0\n+    return 1",
        "--- a.py\n+++ a.py\n@@ ... @@\n         return shape.volume\n-    return 0\n+    return 1",
        "diff --git a/a.py b/a.py\nindex 1..2 100644\n--- a/a.py\n+++ b/a.py\n@@ -10 +10 @@\n"
        "-    return 0\n+    return 1",
    ],
)
@pytest.mark.parametrize(
    "frame", ["a.py\n```\n{}\n```", "a.py\n{}\n\nThat is all of it.", "```diff\na.py\n{}\n```", "```\n{}\n```"]
)
def test_forms_of_one_change(read, block, frame):
    assert read(frame.format(block), {"a.py": SHAPES, "b.py": "x = 1\n"}) == {"a.py": MENDED}


@pytest.mark.parametrize(
    "block",
    [
        swap("    return 0", "    return 1"),
        "@@\n-    return 0\n+    return 1",
        "@@ -7 +7 @@\n-    return 0\n+    return 1",
    ],
)
def test_two_matches_change_nothing(refusal, block):
    assert "2 matches" in refusal(f"a.py\n{block}", {"a.py": SHAPES})


def test_one_failing_block_fails_all(refusal):
    reply = f"a.py\n{swap('def area(shape):', 'def size(shape):')}\n{swap('    return 5', '    return 6')}"
    assert "`return 5` is not in a.py" in refusal(reply, {"a.py": SHAPES})


def test_a_match_in_another_function_than_the_one_named(refusal):
    reply = "a.py\n```\n@@ area\n-        return shape.volume\n+        return 2\n```"
    assert "is not in area" in refusal(reply, {"a.py": SHAPES})


def test_blocks_build_on_each_other(edit):
    assert edit("N = 1\n", swap("N = 1", "N = 2") + "\n" + swap("N = 2", "N = 3")) == "N = 3\n"


def test_several_files_in_one_block(read):
    reply = "```\na.py\n@@\n-A = 1\n+A = 2\nb.py\n@@\n-B = 1\n+B = 2\nDELETE c.py\n```"
    files = {"a.py": "A = 1\n", "b.py": "B = 1\n", "c.py": ""}
    assert read(reply, files) == {"a.py": "A = 2\n", "b.py": "B = 2\n", "c.py": None}


def test_changes_with_the_context_between_them_left_out(edit):
    block = "@@ volume\n-def volume(shape):\n+def volume(shape, n):\n-    return 0\n+    return n"
    assert edit(SHAPES, block) == SHAPES.replace("volume(shape)", "volume(shape, n)").removesuffix("0\n") + "n\n"


@pytest.mark.parametrize(
    "block",
    [
        "     if shape:\n+        log()",
        "    if shape:\n+        log()",
        "     if shape:\n+         log()",
        "if shape:\n+    log()",
        "+        log()\n         return shape.area",
    ],
)
def test_new_lines_take_the_right_column(edit, block):
    assert edit(SHAPES, f"@@ area\n{block}") == SHAPES.replace("if shape:\n", "if shape:\n        log()\n", 1)


def test_new_lines_after_a_gap_have_no_clear_place(refusal):
    refusal("a.py\n```\n@@ area\n def area(shape):\n ...\n+    log()\n ...\n     return 0\n```", {"a.py": SHAPES})
    refusal("a.py\n```\n@@ area\n+    log()\n```", {"a.py": SHAPES})


def test_spaces_become_the_tabs_of_the_file(edit):
    block = "@@ f\n-    return 0\n+    if x:\n+        return 1"
    assert edit("def f(x):\n\treturn 0\n", block) == "def f(x):\n\tif x:\n\t\treturn 1\n"


def test_part_of_a_line(edit, refusal):
    assert edit("N = 50\nN = 5  # five\n", swap("N = 5", "N = 6")) == "N = 50\nN = 6  # five\n"
    refusal("a.py\n" + swap("N = 5", "N = 6"), {"a.py": "N = 50\n"})


def test_blank_lines_need_not_be_copied_exactly(edit):
    assert edit("a = 1\n\n\nb = 2\n", swap("a = 1\nb = 2", "a = 1\nb = 3")) == "a = 1\n\n\nb = 3\n"
    assert edit("a = 1\nb = 2\n", swap("a = 1\n\nb = 2", "a = 1\n\nb = 3")) == "a = 1\nb = 3\n"
    assert edit("a = 1\n\nb = 2\n\nc = 3\n", "@@\n a = 1\n \n-b = 2\n-\n c = 3") == "a = 1\n\nc = 3\n"


def test_an_import_at_the_head_of_a_hunk(edit):
    block = "@@ volume\n+import math\n-    return 0\n+    return math.nan"
    assert edit(SHAPES, block) == "import math\n\n\n" + SHAPES.removesuffix("0\n") + "math.nan\n"


def test_text_without_a_grammar(edit, refusal):
    text = "# Tool\n\n## Use\n\n- one\n\n## Help\n\n- one\n"
    assert edit(text, "@@ Help\n-- one\n+- two", "R.md") == text.removesuffix("one\n") + "two\n"
    assert edit(text, "@@ Use\n+- two", "R.md") == text.replace("one\n", "one\n- two\n", 1)
    assert edit(text, "@@ Use\n## Use\n\n- two", "R.md") == text.replace("one", "two", 1)
    assert edit(text, "@@ Use\n## More\n\nText.", "R.md") == text.replace("## Help", "## More\n\nText.\n\n## Help")
    assert edit("a\n", "@@\n+b", "requirements.txt") == "a\nb\n"
    assert "unclear" in refusal("a.c\n```\n@@ main\nint main() {}\n```", {"a.c": "int main() {\n}\n"})


@pytest.mark.parametrize(
    "reply",
    [
        "a.py\n```python\n         return shape.volume\n-    return 0\n+    return 1\n```",
        "a.py\n@@ volume\n```python\n-    return 0\n+    return 1\n```",
        "a.py\n```@@ volume\n-    return 0\n+    return 1\n```",
        "a.py\n```python\n# The fix\n\n@@ volume\n-    return 0\n+    return 1\n```",
    ],
)
def test_markers_that_are_missing_or_misplaced(read, reply):
    assert read(reply, {"a.py": SHAPES}) == {"a.py": MENDED}


def test_a_sign_in_the_first_column_can_be_code(edit):
    code = "var total = 1\n+ 2;"
    assert edit("var total = 0;\n", code, "a.js") == code + "\n"
