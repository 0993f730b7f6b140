import difflib

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from cosaving.edits.reading import Asked, UnusableReply, read_reply
from cosaving.workspace.snapshot import Workspace, encode

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
FILES = {
    "a.py": '"""Doc."""\nimport os\n\nN = 1\n\n\nclass A:\n    """Hidden."""\n\n    @property\n    def f(self):\n'
    "        # one\n        return 1\n\n\ndef g():\n    unseen()\n    return 1\n",
    "b.js": 'import a from "a";\n/** Hidden. */\nexport class A {\n  f() {\n    return 1;\n  }\n}\n'
    "const o = { f() {} };\n",
    "c.md": "# A\n\ntext\n",
    "d.go": 'package d\n\nimport "os"\n\nfunc (a A) f() {\n\treturn 1\n}\n',
    "e.py": "",
}
SEEN = "\n".join(
    line for text in FILES.values() for line in text.split("\n") if "dden" not in line and "unseen" not in line
)
FRAGMENTS = [
    *FILES, "new.py", "../x.py", "```", "```", "```python", "```diff", "````md", "@@", "@@ A", "@@ A.f", "@@ g",
    "@@ new", "@@ o", "@@ -1,2 +1,2 @@", "<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "--- a/a.py", "+++ b/a.py",
    "--- /dev/null", "+++ /dev/null", "diff --git a/a.py b/a.py", "<think>", "</think>", "DELETE", "DELETE c.md",
    "RENAME b.js f.js", "SHOW g", "...", "    ...", "# ...", "", " ", "-", "+", '"""', "def h():", "    pass",
    "[secret]", "\ufffd", "from os import sep", 'if __name__ == "__main__":', "f() {",
    *(line for text in FILES.values() for line in text.split("\n")),
]  # fmt: skip
lines = st.lists(
    st.tuples(st.sampled_from(["", "", "", " ", "+", "-"]), st.sampled_from(FRAGMENTS)).map("".join), max_size=12
)
headers = st.sampled_from(["", "@@\n", "@@ A\n", "@@ A.f\n", "@@ g\n", "@@ h\n"])
blocks = st.builds(
    lambda path, header, body: f"{path}\n```\n{header}" + "\n".join(body) + "\n```",
    st.sampled_from(list(FILES)),
    headers,
    lines,
)
replies = st.lists(blocks | lines.map("\n".join) | st.text(max_size=20), max_size=3).map("\n".join)


def read(reply, root, files, seen, finished=True):
    return read_reply(reply, Workspace(root, files), {}, requirement="", seen=seen, finished=finished)


@settings(seeded, max_examples=300)
@given(reply=replies)
@example(reply="")
def test_any_reply_is_read_or_refused_and_loses_nothing_unseen(tmp_path, reply):
    try:
        changes = read(reply, tmp_path, FILES, SEEN)
    except UnusableReply as error:
        assert "\n" not in str(error) and len(str(error)) < 300
        return
    if isinstance(changes, Asked):
        return
    for path, text in changes.items():
        assert text != FILES.get(path) and ".." not in path.split("/")
        encode(text or "")
    if "unseen" not in reply and "DELETE" not in reply and "-def g" not in reply:
        assert "unseen()" in changes.get("a.py", FILES["a.py"])


ends = st.sampled_from(["\n", "\r\n"])
functions = st.lists(st.tuples(st.booleans(), st.integers(1, 4), ends), min_size=1, max_size=5)


@seeded
@given(functions=functions, pick=st.integers(0, 99), bom=st.booleans(), open_end=st.booleans(), form=st.integers(0, 4))
def test_every_form_changes_one_line_and_no_other_byte(tmp_path, functions, pick, bom, open_end, form):
    text, shown = "\ufeff" * bom, []
    for n, (has_docstring, size, end) in enumerate(functions):
        code = [f"def f{n}(x):", *(f"    x += {n}{k}  # \udcfc" for k in range(size)), "    return x"]
        text += end.join([code[0], *[f'    """Hidden {n}."""'] * has_docstring, *code[1:], "", ""])
        shown.append([line.replace("\udcfc", "\ufffd") for line in code])
    text = text.rstrip() if open_end else text
    n = pick % len(functions)
    k = pick % functions[n][1]
    old = shown[n][k + 1]
    new = old.replace("+=", "-=")
    view = "\n\n".join(map("\n".join, shown))
    block = [
        f"<<<<<<< SEARCH\n{shown[n][k]}\n{old}\n=======\n{shown[n][k]}\n{new}\n>>>>>>> REPLACE",
        f"@@ f{n}\n-{old}\n+{new}",
        f"@@ f{n}\n" + "\n".join(shown[n]).replace(old, new),
        "\n".join(
            difflib.unified_diff(view.split("\n"), view.replace(old, new).split("\n"), "a.py", "a.py", lineterm="")
        ),
        view.replace(old, new),
    ][form]
    changes = read(f"a.py\n```\n{block}\n```", tmp_path, {"a.py": text}, view)
    assert changes == {"a.py": text.replace(f"+= {n}{k} ", f"-= {n}{k} ")}


texts = st.lists(st.sampled_from(["a", "b", "  c", "d e", "- f", "+", ""]), min_size=1, max_size=12)


@seeded
@given(old=texts, new=texts)
def test_a_true_diff_gives_the_new_text_or_is_refused(tmp_path, old, new):
    before, after = ("".join(line + "\n" for line in ["top", *side, "end"]) for side in (old, new))
    diff = "".join(difflib.unified_diff(before.splitlines(True), after.splitlines(True), "a.txt", "a.txt"))
    try:
        changes = read(f"```diff\n{diff}```", tmp_path, {"a.txt": before}, before)
    except UnusableReply:
        return
    assert changes.get("a.txt", before) == after


@pytest.mark.parametrize(
    "reply",
    [
        "a.py\n```python\ndef a():\n    return 2\n\n\ndef b():\n    return 3\n```\n",
        "a.py\n<<<<<<< SEARCH\n    return 1\n=======\n    return 2\n>>>>>>> REPLACE\n",
        "a.py\n```\n@@ a\n-    return 1\n+    return 2\n@@ b\ndef b():\n    return 3\n```\n",
    ],
)
def test_a_reply_cut_at_any_character_applies_whole_or_not_at_all(tmp_path, reply):
    files = {"a.py": "def a():\n    return 1\n\n\ndef b():\n    return 0\n"}
    whole = read(reply, tmp_path, files, files["a.py"], finished=None)
    for size in range(len(reply)):
        try:
            assert read(reply[:size], tmp_path, files, files["a.py"], finished=None) == whole
        except UnusableReply:
            continue
