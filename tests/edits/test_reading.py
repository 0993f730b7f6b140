import pytest

from cosaving.budget.tokens import estimate
from cosaving.edits.reading import (
    LONGEST_FILE,
    LONGEST_REPLY,
    MOST_EDITS,
    PATCH_FORM,
    Asked,
    UnusableReply,
    read_reply,
    without_thinking,
)
from cosaving.workspace.snapshot import Workspace

CODE = "def f(x):\n    return x\n"
BLOCK = f"```python\n{CODE}```\n"


def swap(old, new, path="a.py"):
    return f"{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    "reply",
    [
        *(
            f"{label}\n{BLOCK}"
            for label in [
                "pkg/a.py", "**pkg/a.py**", "`pkg/a.py`:", "### pkg/a.py", "1. pkg/a.py", "- **File:** `pkg/a.py`",
                "Updated pkg/a.py", "pkg/a.py (new file)", "# pkg/a.py", "./pkg/a.py", "pkg\\a.py", '"pkg/a.py',
                "=== pkg/a.py ===", "[pkg/a.py]", '<file path="pkg/a.py">', "pkg/a.py\n\n", "pkg/a.py\nCODE:",
                "Here is the updated `pkg/a.py` file:", "pkg/a.py\nThis one holds the function.", "📄 pkg/a.py",
            ]
        ),
        f"```python:pkg/a.py\n{CODE}```",
        f"```pkg/a.py\n{CODE}```",
        f'```py title="pkg/a.py"\n{CODE}```',
        f"```python\n# pkg/a.py\n{CODE}```",
        f"```python\n# File: pkg/a.py\n\n{CODE}```",
        f"FILENAME\n```python\npkg/a.py\n{CODE}```",
        f"```python\npkg/a.py\n```\nLANGUAGE\n{BLOCK}",
        f"pkg/a.py\n{BLOCK}.py\n{BLOCK}",
        f"pkg/a.py ```python\n{CODE}```",
        f"pkg/a.py\n~~~python\n{CODE}~~~",
        f"pkg/a.py\n```python\n{CODE.rstrip()}```",
        f"pkg/a.py\n```python\n{CODE}",
        f"pkg/a.py\n{CODE}",
        f"pkg/a.py\n{BLOCK}".replace("\n", "\r\n"),
        f"````markdown\npkg/a.py\n{BLOCK}````",
        "1. pkg/a.py\n   ```python\n   def f(x):\n       return x\n   ```",
        f"pkg/a.py\n<<<<<<< SEARCH\n=======\n{CODE}>>>>>>> REPLACE",
        "--- /dev/null\n+++ b/pkg/a.py\n@@ -0,0 +1,2 @@\n+def f(x):\n+    return x\n",
        f"pkg/a.py\n```\n@@ f\n{CODE}```",
    ],
)  # fmt: skip
def test_ways_to_give_a_new_file(read, reply):
    assert read(reply) == {"pkg/a.py": CODE}


@pytest.mark.parametrize("path", ["pkg/__init__.py", "Makefile", ".gitignore", "app/[id]/page.tsx", "bin/tool", "é.py"])
def test_odd_names(read, path):
    assert read(f"**{path}**\n```\nx = 1\n```") == {path: "x = 1\n"}


def test_an_empty_new_file(read):
    assert read("pkg/__init__.py\n```python\n```") == {"pkg/__init__.py": ""}


@pytest.mark.parametrize(
    "extra",
    [
        "Use it like this:\n```python\nprint(f(1))\nprint(f(2))\nprint(f(3))\n```",
        "Import `solution.py` like this:\n```python\nfrom solution import f\ndef main():\n    f(1)\n```",
        "Output:\n```\n1\n```",
        "Run solution.py:\n```bash\npython solution.py\n```",
        "solution.py\n```bash\npython solution.py\n```",
        "```python\npip install nothing\n```",
        "```python\n>>> f(1)\n1\n```",
        "`data.json` will look like:\n```json\n{}\n```",
        "Tests:\n```python\ndef test_a():\n    assert f(1)\ndef test_b():\n    assert f(2)\n```",
        "Example:\n```python\ndef main():\n    print(f(1))\n```",
        "The routes are:\nDELETE /items/1\n",
    ],
)
@pytest.mark.parametrize("label", ["", "solution.py\n"])
def test_examples_output_and_commands_are_no_files(read, label, extra):
    requirement = "Put it in solution.py and keep data.json. For example:\nassert f(1) == 1"
    assert read(f"Sure!\n{label}{BLOCK}{extra}\nHope it helps.", requirement=requirement) == {"solution.py": CODE}


def test_a_file_that_is_not_named(read, refusal):
    assert read(BLOCK) == read(f"```\n{CODE}```") == read(CODE) == {"main.py": CODE}
    assert read("```js\nlet a = 1;\n```") == {"main.js": "let a = 1;\n"}
    assert read("```java\npublic class Bank {}\n```") == {"Bank.java": "public class Bank {}\n"}
    assert read("```bash\necho hi\n```", requirement="Write deploy.sh") == {"deploy.sh": "echo hi\n"}
    old = "def f(x):\n    return 0\n"
    assert read(BLOCK, {"src/only.py": old}) == {"src/only.py": CODE}
    assert read(BLOCK, {"a.py": "import b\n", "b.py": old}) == {"b.py": CODE}
    assert read(BLOCK, {"a.py": "", "src/b.py": old}, requirement="Mend b.py") == {"src/b.py": CODE}
    assert "No file is named" in refusal(BLOCK, {"a.py": old, "b.py": old})
    assert "no code" in refusal("Run:\n```bash\nls\n```")


def test_the_requirement_outranks_a_made_up_name(read):
    requirement = "Write a function. Put it in solution.py."
    assert read(f"path/to/file.py\n{BLOCK}", requirement=requirement) == {"solution.py": CODE}
    assert read(f"a.py\n{BLOCK}", {"b.py": CODE}, requirement=requirement) == {"a.py": CODE}
    assert read(f"a.py\n{BLOCK}", requirement="A tool that reads setup.py") == {"a.py": CODE}


def test_unnamed_files_take_the_names_that_others_use(read):
    page = '<link href="app.css"><script src="app.js"></script>\n'
    reply = f"```html\n{page}```\n```css\np {{}}\n```\n```javascript\ngo();\n```"
    assert read(reply) == {"index.html": page, "app.css": "p {}\n", "app.js": "go();\n"}
    main = "from tools import f\nf(1)\n"
    assert read(f"main.py\n```python\n{main}```\nAnd:\n{BLOCK}") == {"main.py": main, "tools.py": CODE}


def test_an_example_that_imports_the_program_does_not_rename_it(read):
    assert read(f"{BLOCK}Use:\n```python\nfrom shapes import f\nprint(f(1))\n```") == {"main.py": CODE}


def test_a_program_given_in_steps_or_twice(read):
    helper, user = "def g():\n    return 1\n", "def f():\n    return g()\n"
    reply = f"```python\nimport os\n```\nThen:\n```python\n{helper}```\nLast:\n```python\n{user}```"
    assert read(reply) == {"main.py": f"import os\n\n{helper}\n{user}"}
    assert read(f"```python\ndef f(x):\n    bug\n```\nMended:\n{BLOCK}") == {"main.py": CODE}
    assert read(f"a.py\n```python\ndef f(x):\n    bug\n```\na.py\n{BLOCK}") == {"a.py": CODE}


def test_a_second_block_for_the_same_file(read):
    user = "def g():\n    return f(1)\n"
    reply = f"a.py\n```python\n{user}```\nAnd also:\n{BLOCK}"
    assert read(reply) == {"a.py": f"{user}\n\n{CODE}"}
    assert read(reply, {"a.py": "def g():\n    pass\n\n\ndef f(x):\n    pass\n"}) == {"a.py": f"{user}\n\n{CODE}"}


def test_a_block_left_open_ends_at_the_next_file(read):
    assert read(f"a.py\n```python\nx = 1\n\nb.py\n{BLOCK}") == {"a.py": "x = 1\n", "b.py": CODE}


@pytest.mark.parametrize("outer", ["```", "```markdown", "````markdown"])
@pytest.mark.parametrize("inner", ["```", "```sh"])
@pytest.mark.parametrize("tail", ["", f"\nmain.py\n{BLOCK}", f"main.py\n```\n{CODE}```", "\nTry:\n```\nls\n```\n"])
def test_fences_inside_a_new_readme(read, outer, inner, tail):
    readme = f"# Tool\n\nInstall:\n\n{inner}\npip install tool\n```\n\nRun main.py:\n{inner}\ntool.py\n```\n\nDone.\n"
    changes = read(f"README.md\n{outer}\n{readme}{outer.removesuffix('markdown')}\n{tail}")
    assert changes == {"README.md": readme} | ({"main.py": CODE} if "main" in tail else {})


def test_fences_inside_code_and_patches(read):
    code = 'HELP = """\n```sh\nrun\n```\n```\nrun\n```\n"""\n'
    assert read(f"a.py\n```python\n{code}```") == {"a.py": code}
    files = {"README.md": "Run:\n```sh\nold\n```\n"}
    expected = {"README.md": "Run:\n```sh\nnew\n```\n"}
    assert read("README.md\n```diff\n@@\n ```sh\n-old\n+new\n ```\n```", files) == expected
    assert read("```\n" + swap("```sh\nold\n```", "```sh\nnew\n```", "README.md") + "```", files) == expected


def test_a_file_that_talks_about_patches_is_a_file(read):
    text = "# Forms\n\n<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n@@ x\nDELETE a.py\n"
    assert read(f"forms.md\n```\n{text}```") == {"forms.md": text}


@pytest.mark.parametrize(
    "thought",
    [
        "<think>\n{draft}</think>\n",
        "<think>Perhaps:\n{draft}No.</think>",
        "Perhaps:\n{draft}</think>\n\n",
        "<thinking>\n{draft}</thinking>\n",
        "<think>\nThe tag `</think>` ends this.\n{draft}</think>\n",
        "<think>\na.py\n```python\nN = 7\n</think>\n",
        '<think>\na.py\n```python\nTAG = "</think>"\nN = 7\n```\n</think>\n',
    ],
)
def test_only_the_edit_after_the_thinking_counts(read, thought):
    reply = thought.format(draft=swap("N = 1", "N = 7")) + swap("N = 1", "N = 2")
    assert read(reply, {"a.py": "N = 1\n"}) == {"a.py": "N = 2\n"}


def test_thinking_that_never_ends(refusal):
    assert "only thinking" in refusal("<think>\n" + swap("N = 1", "N = 7"), {"a.py": "N = 1\n"})


@pytest.mark.parametrize("thought", ["", "<think>Hm.</think>\n"])
def test_tags_in_source_survive(read, thought):
    code = 'OPEN, CLOSE = "<think>", "</think>"\nTEXT = """\n<think>\nhm\n</think>\n"""\n'
    assert read(f"{thought}a.py\n```python\n{code}```") == {"a.py": code}
    assert (
        without_thinking(f"{thought}It strips `<think>` and `</think>` tags.")
        == "It strips `<think>` and `</think>` tags."
    )


@pytest.mark.parametrize(
    "reply",
    [f"a.py\n```python\n{CODE}", f"a.py\n{BLOCK}\nb.py\n", "a.py\n@@ f\n-    return x\n+    ret", CODE],
)
def test_a_reply_that_may_be_cut_off(refusal, reply):
    assert "cut off" in refusal(reply, {"a.py": CODE + "\n"}, finished=None)


@pytest.mark.parametrize("tail", ["", "def f3(", "def f3(x):\n    retu"])
def test_an_open_block_that_stops_short_though_the_server_says_it_ended(refusal, tail):
    functions = [f"def f{n}(x):\n    return x + {n}\n" for n in range(6)]
    reply = "shop.py\n```python\n" + "".join(functions[:3]) + tail
    assert "cut off" in refusal(reply, {"shop.py": "".join(functions)})


def test_a_closed_reply_needs_no_word_from_the_server(read):
    assert read(f"a.py\n{BLOCK}", finished=None) == {"a.py": CODE}


def test_a_search_block_without_its_end(refusal):
    assert "never closed" in refusal("a.py\n<<<<<<< SEARCH\nN = 1\n=======\nN", {"a.py": "N = 1\n"})


def test_asking_for_code(read):
    assert read("I need more.\nSHOW Job.run, `src/a.py`\nSHOW Job.run\n") == Asked(("Job.run", "src/a.py"))
    assert read("```\nSHOW impl Display for Job\n```") == Asked(("impl Display for Job",))
    assert read("a.py\n```\nSHOW f\n```", {"a.py": CODE}) == Asked(("f",))
    assert read(f"SHOW g\na.py\n{BLOCK}") == {"a.py": CODE}


def test_deleting_and_renaming(read, refusal):
    files = {"a.py": "N = 1\n", "b.py": CODE}
    assert read("DELETE `a.py`", files) == read("```\nDELETE a.py\n```", files) == {"a.py": None}
    assert read("a.py\n```\nDELETE\n```", files) == {"a.py": None}
    assert read("--- a/a.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-N = 1\n", files) == {"a.py": None}
    moved = {"a.py": None, "src/c.py": "N = 2\n"}
    assert read("RENAME a.py -> src/c.py\n" + swap("N = 1", "N = 2", "src/c.py"), files) == moved
    git = "diff --git a/a.py b/src/c.py\nsimilarity index 50%\nrename from a.py\nrename to src/c.py\n"
    assert read(git + "--- a/a.py\n+++ b/src/c.py\n@@ -1 +1 @@\n-N = 1\n+N = 2\n", files) == moved
    assert read("DELETE draft.py", files, base={"draft.py": CODE}) == {}
    assert "exists already" in refusal("RENAME a.py b.py", files)
    assert "no file" in refusal("DELETE c.py", files)
    assert "unclear" in refusal("DELETE a.py if you like", files)


def test_the_state_builds_on_the_base_and_omits_what_is_unchanged(read):
    base = {"a.py": "N = 2\n", "new.py": CODE}
    assert read(swap("N = 2", "N = 1"), {"a.py": "N = 1\n"}, base=base) == {"new.py": CODE}
    assert base == {"a.py": "N = 2\n", "new.py": CODE}


@pytest.mark.parametrize(
    "form",
    ["{}\n```\nx\n```", "{}\n<<<<<<< SEARCH\nmine\n=======\nx\n>>>>>>> REPLACE", "DELETE {}", "RENAME ok.txt {}"],
)
@pytest.mark.parametrize("path", ["../beside/a.txt", "ABSOLUTE", "link.txt", "linked/a.txt", ".git/config", ".env"])
def test_paths_that_leave_the_workspace(tmp_path, form, path):
    root, beside = tmp_path / "ws", tmp_path / "beside"
    for file in (beside / "a.txt", root / ".git/config", root / ".env", root / "ok.txt"):
        file.parent.mkdir(exist_ok=True, parents=True)
        file.write_text("mine\n")
    (root / "link.txt").symlink_to(beside / "a.txt")
    (root / "linked").symlink_to(beside)
    reply = form.format(path.replace("ABSOLUTE", str(beside / "a.txt")))
    with pytest.raises(UnusableReply, match="project's own files"):
        read_reply(reply, Workspace(root), {}, requirement="", seen="mine")


def test_links_within_the_workspace(tmp_path):
    (tmp_path / "a.py").write_text("N = 1\n")
    (tmp_path / "link.py").symlink_to("a.py")
    (tmp_path / "loop.py").symlink_to("loop.py")

    def read(reply):
        return read_reply(reply, Workspace(tmp_path), {}, requirement="", seen="")

    assert read(swap("N = 1", "N = 2", "link.py")) == {"a.py": "N = 2\n"}
    assert read(swap("N = 1", "N = 2", tmp_path / "a.py")) == {"a.py": "N = 2\n"}
    for reply in ("DELETE link.py", f"loop.py\n{BLOCK}"):
        with pytest.raises(UnusableReply):
            read(reply)


@pytest.mark.parametrize(
    "path", ["a?.py", "nul.py", "x" * 300 + ".py", "lib.d", "a.py/b.py", "A.py", "C:/b.py", "~/b.py"]
)
def test_names_that_are_no_valid_file(refusal, path):
    refusal(f"{path}\n```\nx = 1\n```", {"a.py": CODE, "lib.d/c.py": CODE})


def test_two_new_files_that_collide(refusal):
    assert "is a file" in refusal(f"a.py\n{BLOCK}a.py/b.py\n{BLOCK}")


def test_limits(refusal):
    assert "longer than" in refusal("x" * (LONGEST_REPLY + 1))
    assert "more than" in refusal(swap("a", "b") * (MOST_EDITS + 1))
    assert "bigger than" in refusal(swap("a", "b"), {"a.py": "a\n" * LONGEST_FILE}, seen="")
    assert "UTF-16" in refusal(swap("a", "b"), {"a.py": "a\0\n\0"})


def test_the_patch_form_is_short():
    assert estimate(PATCH_FORM) <= 70
