import signal
import sys
import threading
from datetime import date

import pytest

from tests.bench.replies import solver
from tests.scripted import Reply, fenced


def statuses(done):
    return [task["status"] for task in done.json["tasks"]]


def test_runs_at_once_learns_into_one_memory_and_pays_once(cosaving, server, tasks, store, tmp_path):
    together = threading.Barrier(3, timeout=60)

    def once_all_have_asked(request):
        together.wait()
        return solver(request)

    server.script = [once_all_have_asked]
    kept = cosaving("batch", tasks(1, 2, 3), "--dir", "out", "--json")
    assert (kept.returncode, statuses(kept)) == (0, ["passed"] * 3)
    assert not list(tmp_path.glob("out/*/*"))
    assert kept.json["spent"]["tokens"] == server.billed == store.spent_since(date.today()).tokens
    assert store.execute("SELECT count(*) FROM shortcuts WHERE kind = 'solution'")[0][0] == 3

    applied = cosaving("batch", tasks(1, 2, 3), "--dir", "out", "--yes", "--json")
    assert (applied.json["spent"]["tokens"], len(server.requests)) == (0, 3)
    assert "x + 2" in (tmp_path / "out/add-2/solution.py").read_text()
    assert "HIDDEN-MARK" not in str(server.requests)


@pytest.mark.parametrize("limit", ["--total-tokens=2500", "--total-cost=0.0025", "daily_tokens = 2500"])
def test_the_shared_budget_holds_against_replies_that_take_all_they_may(cosaving, server, tasks, home, limit):
    server.script = [" ".join(f"word{n}" for n in range(3000))]
    (home / "config.toml").write_text("" if limit.startswith("--") else limit)
    flags = [limit] if limit.startswith("--") else []
    done = cosaving("batch", tasks(*range(12)), "--price", "1,1", "-j", 4, *flags, "--json")
    assert 2000 < server.billed <= 2500
    assert (done.returncode, statuses(done)[-1]) == (3, "skipped")


def test_a_total_below_the_worst_cases_still_serves_every_task(cosaving, server, tasks):
    server.script = [solver]
    done = cosaving("batch", tasks(1, 2, 3), "--total-tokens", 2000, "--json")
    assert statuses(done) == ["passed"] * 3


def test_failing_code_replaces_no_file(cosaving, server, tasks, tmp_path):
    server.script = [fenced("main.py", "def total():\n    return undefined")]
    task = {"id": "a", "requirement": "Make `total` return 2.", "files": {"main.py": "def total():\n    return 1\n"}}
    done = cosaving("batch", tasks(task), "--yes", "--json")
    assert (done.returncode, done.json["tasks"][0]["fate"]) == (1, "kept")
    assert (tmp_path / "a/main.py").read_text() == task["files"]["main.py"]


def test_a_server_that_refuses_all_stops_the_batch(cosaving, server, tasks):
    server.script = [Reply(status=401)]
    done = cosaving("batch", tasks(*range(6)), "-j", 1, "--json")
    assert (done.returncode, statuses(done)) == (1, ["error"] * 3 + ["skipped"] * 3)


def test_a_total_in_money_needs_a_price(cosaving, server, tasks):
    done = cosaving("batch", tasks(1), "--total-cost", 1)
    assert (done.returncode, server.requests) == (2, [])
    assert "--price" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a POSIX signal.")
def test_goes_on_after_ctrl_c(cosaving, started, server, tasks, store):
    server.script = [solver, Reply("thinking", gate=threading.Event()), solver]
    process = started("cosaving", "batch", tasks(1, 2, 3), "-j", 1, "--yes")
    assert server.asked.acquire(timeout=60) and server.asked.acquire(timeout=60)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    done = cosaving("batch", tasks(1, 2, 3), "--yes", "--json")
    assert (statuses(done), len(server.requests), len(store.runs())) == (["passed"] * 3, 4, 3)
