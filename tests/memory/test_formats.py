"""Each released format opens whole. The files in formats/ were written by that release, and never change."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

FORMATS = Path(__file__).with_name("formats")


def test_a_store_of_version_1_still_applies_undoes_and_teaches(cosaving, home, tmp_path):
    shutil.copy(FORMATS / "store-1.sqlite3", home / "store.sqlite3")
    root = str(tmp_path.resolve())
    with closing(sqlite3.connect(home / "store.sqlite3")) as store, store:
        store.execute("UPDATE events SET event = replace(event, '\"PROJECT\"', ?)", [json.dumps(root)])
        store.execute("UPDATE runs SET root = ?1, scope = replace(scope, 'PROJECT', ?1)", [root])
    (solution := tmp_path / "solution.py").write_text("def double(x):\n    return [x].pop() * 2\n")

    runs = cosaving("runs", "--json").json
    assert [(run["fate"], run["spent"]["tokens"]) for run in runs] == [("kept", 184), ("applied", 287)]
    assert "It fails:" in cosaving("runs", "show", runs[1]["id"], "--calls").stdout
    assert [found["run"] for found in cosaving("memory", "search", "summed", "--json").json] == [runs[1]["id"]]
    cosaving("apply")
    assert "def triple" in solution.read_text()
    assert [cosaving("undo").returncode for _ in runs] == [0, 0]
    assert not solution.exists()


def test_a_pack_of_version_1_still_imports(cosaving):
    assert "1 of them new" in cosaving("memory", "import", FORMATS / "pack-1.json").stdout
    assert cosaving("memory", "search", "summed", "--json").json[0]["patch"]["put"] == "return $1.pop"
