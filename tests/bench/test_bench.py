import json
import shlex
import shutil
import sys
import threading
from datetime import date

import pytest

from tests.bench.replies import solver
from tests.scripted import Reply, fenced

AGENT = """
import json, os, pathlib, sys, urllib.request
url, folder, requirement, calls = sys.argv[1:]
body = json.dumps({"messages": [{"role": "user", "content": [{"type": "text", "text": requirement}]}]}).encode()
for _ in range(int(calls)):
    reply = json.load(urllib.request.urlopen(url + "/chat/completions", body))["choices"][0]["message"]["content"]
    pathlib.Path(folder, "solution.py").write_text(reply.split("```")[1])
print("key:", os.environ["OPENAI_API_KEY"])
"""


@pytest.fixture
def bench(cosaving, server):
    server.script = [solver]

    def run(*arguments):
        done = cosaving("bench", *arguments, "--no-consistency", "--json")
        done.rows = {row["contestant"]: row for section in done.json.get("sections", ()) for row in section["rows"]}
        return done

    return run


def agent(name, calls):
    return f"--outside={name}={shlex.join([sys.executable, '-c', AGENT])} {{url}} {{dir}} {{requirement}} {calls}"


def test_judges_by_hidden_checks_that_nothing_else_sees(bench, server, tasks, store, tmp_path):
    hostile = {"id": "<b>x", "requirement": "<script>add(x) adds 13</script> in solution.py", "check": "assert False"}
    done = bench(tasks(2, hostile), "--price", "1,2")
    lean = done.rows["lean"]
    assert (done.returncode, lean["passed"]["value"], lean["executability"]["value"]) == (0, 0.5, 1)
    assert lean["tokens_per_pass"]["value"] == 2 * lean["tokens"]["value"]
    assert sum(2 * row["tokens"]["value"] for row in done.rows.values()) == server.billed
    assert (store.runs(), store.spent_since(date.today()).tokens) == ([], server.billed)
    stored = [
        file.read_bytes() for part in ("stores", "runs") for file in tmp_path.glob(f"bench-results/{part}/**/*.*")
    ]
    assert stored and "HIDDEN-MARK" not in str((server.requests, stored))
    page = (tmp_path / "bench-results/report.html").read_text()
    assert "&lt;script&gt;add" in page and "<script" not in page and "<b>x" not in page and "http:" not in page


def test_paper_learns_from_chain_and_its_instructions_are_paid_beforehand(bench, server, tasks, home, tmp_path):
    def in_two_rounds(request):
        prompt = "\n".join(message["content"] for message in request["messages"])
        if "You are the code reviewer" in prompt and "number" not in prompt.partition("def add")[2]:
            return "Call x a number."
        return solver(request).replace("x", "number") if "Comment:" in prompt else solver(request)

    server.script = [in_two_rounds]
    (home / "config.toml").write_text('embeddings_model = "letters"')
    done = bench(tasks(1, 3), "--learn", 1, "--policy", "paper,paper-no-cost,chain")
    trials = done.json["sections"][0]["trials"]
    assert [t["slot"]["phase"] for t in trials] == ["learn", "distil", "test", "test", "test"]
    assert sum("Write short instructions" in prompt for prompt in server.prompts) == 3
    assert done.rows["paper"]["learning"]["tokens"] == sum(t["spent"]["tokens"] for t in trials[:2])
    assert done.rows["chain"]["learning"] is None
    assert '"move": "shortcut"' in next(tmp_path.glob("bench-results/runs/test-1/paper/*/events.jsonl")).read_text()
    assert sum(t["spent"]["tokens"] for t in trials) == server.billed


def test_each_stage_tests_with_the_memory_of_that_stage(bench, tasks, tmp_path):
    done = bench(tasks(1, 3, 5), "--learn", 1, "--stages", 2, "--policy", "lean")
    assert [point["learned"] for point in done.rows["lean"]["curve"]] == [0, 1]
    for stage in (0, 1):
        runs = [file.read_text() for file in tmp_path.glob(f"bench-results/runs/test-{stage}/lean/*/events.jsonl")]
        assert ['"kind": "referred"' in events for events in runs] == [bool(stage)] * 2


def test_stops_at_the_total_and_goes_on_under_a_larger_one(bench, server, tasks):
    flags = (tasks(1, 2, 3), "--policy", "lean", "--max-tokens", 1000, "-j", 3)
    stopped = bench(*flags, "--total-tokens", 1050)
    assert (stopped.returncode, stopped.rows["lean"]["tasks"], len(server.requests)) == (3, 1, 1)
    assert bench(*flags, "--total-tokens", 1050).returncode == 3
    assert (bench(*flags).rows["lean"]["tasks"], len(server.requests)) == (3, 3)
    other = bench(*flags, "--model", "another")
    assert (other.returncode, "differs in its model" in other.stderr) == (2, True)


def test_the_daily_limit_holds(bench, server, tasks, home):
    (home / "config.toml").write_text("daily_tokens = 1050")
    done = bench(tasks(1, 2), "--max-tokens", 1000)
    assert (done.returncode, len(server.requests), "daily" in done.json["reason"]) == (3, 1, True)


def test_goes_on_after_a_kill_with_the_lost_call_in_the_total_alone(bench, started, server, tasks, store, tmp_path):
    server.script = [solver, Reply("thinking", gate=threading.Event()), solver]
    flags = (tasks(1, 2), "--policy", "lean")
    process = started("cosaving", "bench", *flags, "--no-consistency")
    assert server.asked.acquire(timeout=60) and server.asked.acquire(timeout=60)
    assert "Another benchmark" in bench(*flags).stderr
    process.kill()
    process.wait()
    with (tmp_path / "bench-results/trials.jsonl").open("a") as file:
        file.write('{"slot": {"cont')
    done = bench(*flags)
    assert (done.rows["lean"]["passed"]["value"], len(server.requests)) == (1, 3)
    assert 2 * done.rows["lean"]["tokens"]["value"] == server.billed - sum(server.bill[1])
    assert store.spent_since(date.today()).tokens >= server.billed
    assert f"Spent in all: {store.spent_since(date.today()).tokens:,} of" in done.stderr


def test_a_run_that_broke_down_is_made_again(bench, server, tasks):
    server.script = [solver, Reply(status=401), solver]
    flags = (tasks(1, 2), "--policy", "lean")
    assert (bench(*flags).returncode, bench(*flags).rows["lean"]["passed"]["value"]) == (1, 1)


def test_outside_commands_are_metered_and_held_to_the_budget(bench, server, tasks, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-users-own")
    task = {
        "id": "a",
        "requirement": "add adds 2 $(touch x) {dir}",
        "check": "import solution; assert solution.add(1) == 3",
    }
    done = bench(tasks(task), agent("modest", 2), agent("greedy", 10**6), "--max-tokens", 600)
    modest, greedy = done.rows["modest"], done.rows["greedy"]
    assert (modest["passed"]["value"], modest["calls"]["value"], modest["bcr"]["value"]) == (1, 2, 1)
    assert (greedy["bcr"]["value"], 300 < greedy["tokens"]["value"] <= 600) == (0, True)
    assert modest["tokens"]["value"] + greedy["tokens"]["value"] == server.billed
    assert server.prompts[0] == task["requirement"]
    assert (tmp_path / "bench-results/runs/test-0/modest/a/output.txt").read_text() == "key: none"


def test_folders_are_merged_only_where_they_were_set_up_alike(bench, server, tasks, tmp_path):
    bench(tasks(1), "--policy", "lean", "--out", "a")
    bench(tasks(1), "--policy", "react", "--out", "b")
    bench(tasks(1), "--policy", "lean", "--out", "c", "--max-tokens", 5000)
    report = bench("--report", "a", "--report", "b", "--report", "c", "--out", "all").json
    merged = report["sections"]
    assert [{row["contestant"] for row in section["rows"]} for section in merged] == [{"lean", "react"}, {"lean"}]
    assert json.loads((tmp_path / "all/report.json").read_text())["sections"] == merged
    assert (len(server.requests), report["pooled"]) == (3, [])


def test_other_task_sets_are_pooled_too(bench, server, tasks, tmp_path):
    bench(tasks(1, 3), "--learn", 1, "--policy", "lean", "--out", "a")
    bench(tasks(13), "--policy", "lean", "--out", "b")
    report = bench("--report", "a", "--report", "b", "--out", "all").json
    (pooled,) = report["pooled"]
    (lean,) = pooled["rows"]
    assert (len(report["sections"]), lean["tasks"], lean["passed"]["value"], lean["learned"]) == (2, 2, 0.5, 1)
    assert 2 * lean["tokens"]["value"] + lean["learning"]["tokens"] == server.billed
    assert (tmp_path / "all/report.html").read_text().count("<h3>Table 1") == 3


def test_results_outlive_their_stores(bench, server, tasks, tmp_path):
    flags = (tasks(1), "--policy", "lean")
    bench(*flags)
    shutil.rmtree(tmp_path / "bench-results/stores")
    assert (bench(*flags).returncode, len(server.requests)) == (2, 1)
    assert bench("--report", "bench-results").rows["lean"]["tasks"] == 1


def test_a_program_that_cannot_be_tried_is_not_called_failed(bench, server, tasks, tmp_path):
    server.script = [fenced("index.html", "<p>Hello</p>") + ".nojekyll\n```\n```"]
    done = bench(tasks({"id": "a", "requirement": "Make a page that greets."}), "--policy", "one-call")
    assert (done.rows["one-call"]["passed"]["value"], "a: untried" in done.stderr) == (0, True)
    kept = tmp_path / "bench-results/runs/test-0/one-call/a/files"
    assert sorted(file.name for file in kept.iterdir()) == [".nojekyll", "index.html"]
