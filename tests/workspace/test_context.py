import os
import shutil
import subprocess

import pytest

from cosaving.budget.tokens import estimate
from cosaving.findings import Finding
from cosaving.workspace.context import around, gather, show
from cosaving.workspace.focus import Focus
from cosaving.workspace.snapshot import Workspace

CART = '''"""Carts."""
import math

RATES = {"food": 0.05, "other": 0.2}


class Cart:
    """A long story about carts."""

    def __init__(self):
        self.items = []

    def total(self):
        # A long comment,
        # which goes on
        # and on.
        return sum(self._gross(item) for item in self.items)

    def _gross(self, item):
        return math.ceil(item.price * (1 + RATES[item.kind]))


def format_price(cents):
    """Writes an amount.

    Many details follow. {details}
    """
    return f"{cents / 100:.2f}"
'''.replace("{details}", "More words. " * 60)
FILLER = "".join(f"def chore_{n}(mop):\n    return mop.wring({n}) + mop.rinse({n})\n\n\n" for n in range(60))
SHOP = {
    "shop/__init__.py": 'from shop.cart import Cart, format_price\n\n__all__ = ["Cart", "format_price"]\n',
    "shop/cart.py": CART,
    "shop/chores.py": FILLER,
    "shop/errands.py": FILLER.replace("chore", "errand").replace("mop", "van"),
    "tests/test_cart.py": "def test_total():\n    assert Cart().total() == 0\n",
    ".gitignore": "local.py\n",
    "local.py": "def total():\n    return 'ignored-marker'\n",
    ".env": "PAYMENT_KEY=made-up-marker\n",
}
needs_git = pytest.mark.skipif(not shutil.which("git") or os.name == "nt", reason="needs git and a POSIX shell")


class Project:
    def __init__(self, folder):
        self.root, self.cache = folder / "project", folder / "cache"
        self.write(SHOP)

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(text.encode("utf-8", "surrogateescape"))

    def gather(self, requirement, allowance=300, buffers=None, **options):
        return gather(Workspace(self.root, buffers), requirement, allowance, cache=self.cache, **options).render()

    def show(self, *names, changes=None, allowance=400):
        return show(Workspace(self.root), changes or {}, names, allowance, cache=self.cache)

    def git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True).stdout

    def commit(self, subject, files):
        self.write(files)
        self.git("add", ".")
        self.git("commit", "-m", subject)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_the_named_code_comes_with_what_it_uses(project):
    shown = project.gather("Give `Cart.total` a `discount` that is remembered.", 1400)
    for part in ("shop/cart.py\n", "import math", "self.items = []", "sum(self._gross", "math.ceil", "RATES = {"):
        assert part in shown
    for part in ("long story", "long comment", "wring", "marker"):
        assert part not in shown
    assert estimate(shown) < 400


def test_a_new_function_comes_with_its_model_and_the_exports(project):
    shown = project.gather("Add `parse_price`, the inverse of `format_price`, and export it.", 700)
    assert '    """Writes an amount.\n    """\n    return f"{cents' in shown
    assert "from shop.cart import Cart, format_price" in shown
    assert "__all__" in shown


@pytest.mark.parametrize("allowance", [0, 5, 40, 150, 1400])
def test_the_allowance_holds(project, allowance):
    project.write({"AGENTS.md": "- Never use tabs.\n" * 200})
    changes = {"shop/chores.py": FILLER.replace("wring", "twist")}
    assert estimate(project.gather("Rinse the mop in each chore.", allowance)) <= allowance
    assert estimate(project.show("shop/chores.py", "Cart", "nothing", allowance=allowance)) <= allowance
    assert estimate(around(Workspace(project.root), changes, [], allowance)) <= allowance


@pytest.mark.parametrize("requirement", ["", "???", "the", "让总价包含税", 'a " OR (', "x" * 5000, "caf\udce9"])
def test_any_requirement_gets_a_slice(project, requirement):
    assert "shop/" in project.gather(requirement, 1400)


@pytest.mark.parametrize("code", ["print(1)", "import this", "# To do."])
def test_a_file_with_no_symbols_is_shown(tmp_path, tmp_path_factory, code):
    (tmp_path / "main.py").write_text(code)
    assert (
        code
        in gather(Workspace(tmp_path), "Make main.py print 2.", 300, cache=tmp_path_factory.mktemp("index")).render()
    )


def test_an_empty_workspace_gives_nothing(tmp_path):
    assert gather(Workspace(tmp_path), "Build a game.", 1400, cache=tmp_path / "cache").render() == ""


def test_pointers_decide_where_words_do_not(project):
    assert "van.wring(30)" in project.gather("Tidy this.", focus=Focus(path="shop/errands.py", first_line=122))
    for path in ("shop/errands.py", "shop/chores.py"):
        assert project.gather(f"Wring less in {path}.", 100).startswith(path)
        assert project.gather("Wring less.", 100, familiar=[path]).startswith(path)
        assert project.gather("Wring less.", 100, focus=Focus(path=path)).startswith(path)


def test_a_selection_elsewhere_does_not_hide_what_is_named(project):
    shown = project.gather(
        "Round `Cart.total`.", 600, focus=Focus(path="shop/errands.py", first_line=122, last_line=122)
    )
    assert "van.wring(30)" in shown
    assert "sum(self._gross" in shown


def test_unsaved_text_and_earlier_changes_are_what_is_shown(project):
    text = "def refund(order):\n    return -order.total\n"
    assert "-order.total" in project.gather("Round the refund.", buffers={"shop/new.py": text})
    assert "-order.total" in project.gather("Now also round it.", changes={"shop/new.py": text})
    assert "RATES" not in project.gather("Change `RATES`.", changes={"shop/cart.py": None})


def test_a_long_function_is_shown_in_passages(project):
    steps = [f"        value = step(value, {n})\n" for n in range(300)]
    steps[150] = "        value = apply_voucher(value)\n"
    project.write({"long.py": "def run(value):\n    if value:\n" + "".join(steps)})
    shown = project.gather("Check the voucher in `run`.", 400)
    assert "def run(value):\n    if value:\n" in shown
    assert "apply_voucher" in shown
    assert "\n        ...\n" in shown


def test_saved_forms_look_alike(project):
    clean = project.gather("Change `Cart.total`.")
    project.write({"shop/cart.py": "\ufeff" + CART.replace("Carts", "C\udcfcrts").replace("\n", "\r\n")})
    assert project.gather("Change `Cart.total`.") == clean


def test_text_that_looks_like_a_comment_is_kept(project):
    project.write({"page.py": 'def page():\n    return """\n# One\n# Two\n# Three\n"""\n'})
    assert "# One\n# Two\n# Three" in project.show("page")


def test_secrets_and_generated_code_stay_out(project):
    project.write({
        "pay.py": 'def pay():\n    return send("made-up-marker")\n',
        "api.go": "// Code generated by a tool. DO NOT EDIT.\npackage api\nfunc pay() {}\n",
    })  # fmt: skip
    shown = project.gather("Change `pay` and `total` in api.go, local.py and .env", 1400, focus=Focus(path=".env"))
    assert 'send("[secret]")' in shown
    assert "marker" not in shown
    assert "func pay" not in shown


def test_guidance_is_whole_if_short_and_else_its_rules(project):
    project.write(
        {"AGENTS.md": "Amounts are cents.\n", "shop/AGENTS.md": "No floats.\n", "other/AGENTS.md": "Unrelated.\n"}
    )
    shown = project.gather("Change `Cart.total`.")
    assert "Amounts are cents." in shown
    assert "No floats." in shown
    assert "Unrelated." not in shown
    project.write({"AGENTS.md": "# Story\n" + "It began long ago.\n\n" * 200 + "# Style\n- Never use tabs.\n"})
    shown = project.gather("Change `Cart.total`.")
    assert "Never use tabs." in shown
    assert "long ago" not in shown


def test_the_index_reads_only_what_changed_and_survives_damage(project, monkeypatch):
    project.write({f"many/file{n}.py": f"VALUE = {n}\n" for n in range(150)})
    before = sorted(project.root.rglob("*"))
    project.gather("Anything.")
    assert sorted(project.root.rglob("*")) == before

    read, on_disk = [], Workspace.on_disk
    monkeypatch.setattr(Workspace, "on_disk", lambda self, path: read.append(path) or on_disk(self, path))
    (project.root / "shop/chores.py").unlink()
    project.write({"many/file99.py": "def shippingCost():\n    return 7\n"})
    assert "return 7" in project.gather("Ship at lower costs.")
    assert read == ["many/file99.py"]

    (index,) = project.cache.iterdir()
    for damaged in (index.read_bytes()[:-9], b"\xff junk", b"[]"):
        index.write_bytes(damaged)
        assert "return 7" in project.gather("Ship at lower costs.")


@needs_git
def test_history_points_to_code_that_changed_for_a_like_reason(project):
    project.git("init")
    project.commit("Start", {})
    project.commit(
        "Mend the Tuesday glitch", {"shop/errands.py": SHOP["shop/errands.py"].replace("wring(41)", "park(41)")}
    )
    project.commit("Other work", {"shop/chores.py": FILLER.replace("wring(7)", "dry(7)")})
    assert "van.park(41)" in project.gather("The Tuesday glitch is back.", 200)


@needs_git
def test_git_runs_nothing_that_the_workspace_configures(project, tmp_path):
    project.git("init")
    project.commit("Start", {".gitattributes": "* diff=trap filter=trap\n"})
    project.commit("Change the total", {"shop/cart.py": CART + "X = 1\n"})
    trap = tmp_path / "trap"
    trap.write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")
    trap.chmod(0o755)
    signed = project.git("cat-file", "commit", "HEAD").replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n", 1
    )
    (tmp_path / "signed").write_text(signed)
    project.git("update-ref", "HEAD", project.git("hash-object", "-t", "commit", "-w", tmp_path / "signed").strip())
    blob = project.git("rev-parse", "HEAD^:shop/cart.py").strip()
    (project.root / ".git/objects" / blob[:2] / blob[2:]).unlink()  # A partial clone would now fetch it.
    settings = {"log.showSignature": "true", "remote.origin.promisor": "true", "remote.origin.url": str(tmp_path)}
    programs = ("core.fsmonitor", "core.pager", "gpg.program", "diff.external", "diff.trap.textconv")
    for name, value in (settings | dict.fromkeys((*programs, "remote.origin.uploadpack"), str(trap))).items():
        project.git("config", name, value)

    assert "def total" in project.gather("Change the total.")
    assert not (tmp_path / "ran").exists()
    project.git("log", "-1")
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "name",
    [
        "Cart._gross",
        "_gross",
        "`Cart._gross()`",
        "shop/cart.py:_gross",
        "cart.py::Cart._gross",
        "shop.cart.Cart._gross",
    ],
)
def test_show_a_symbol(project, name):
    assert project.show(name) == (
        "shop/cart.py\n...\nclass Cart:\n    ...\n    def _gross(self, item):\n"
        "        return math.ceil(item.price * (1 + RATES[item.kind]))\n..."
    )


def test_show_a_name_that_is_both_a_package_and_a_function(project):
    project.write({"till/__init__.py": "def till():\n    return 41\n"})
    assert "return 41" in project.show("till")


def test_show_files_folders_and_lines(project):
    assert "import math" in project.show("./shop/cart.py")
    assert "self.items = []" in project.show("Cart")
    assert project.show("shop") == "shop/ has: __init__.py cart.py chores.py errands.py"
    assert "wring(1)" in project.show("shop/chores.py:5-6")
    outline = project.show("shop/chores.py", allowance=200)
    assert "def chore_3(mop):" in outline
    assert "No room for shop/chores.py:" in outline
    assert "return 5" in project.show("fresh", changes={"new.py": "def fresh():\n    return 5\n"})


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        (".env", "may hold secrets"),
        ("local.py", "is ignored"),
        ("local.py:total", "is ignored"),
        ("../cache", "outside the workspace"),
        (".git/config", "belongs to git"),
        ("format_prize", "There is no format_prize. Similar: format_price"),
        ("missing.py", "There is no missing.py."),
    ],
)
def test_show_says_why_not(project, name, answer):
    shown = project.show(name)
    assert answer in shown
    assert "marker" not in shown


def test_a_repair_sees_new_files_whole_and_else_what_changed_or_is_blamed(project):
    new = '"""Doc."""\n\n# Note.\nprint(1)\n'
    changes = {"new.py": new, "shop/chores.py": FILLER.replace("wring(7)", "dry(7)"), "shop/errands.py": None}
    findings = [Finding(check="tests", code="KeyError", message="kind", path="shop/cart.py", line=20)]
    shown = around(Workspace(project.root), changes, findings, 1000)
    assert f"new.py\n{new.rstrip()}" in shown
    assert "def chore_7(mop):\n    return mop.dry(7)" in shown
    assert "RATES[item.kind]" in shown
    assert "chore_8" not in shown


def test_a_repair_never_sees_hidden_files(project):
    findings = [
        Finding(check="tests", code="E", message="", path=path, line=1) for path in ("local.py", ".env", "/etc/x")
    ]
    assert around(Workspace(project.root), {"local.py": SHOP["local.py"] + "X = 1\n"}, findings, 1000) == ""
