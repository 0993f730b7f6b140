import json
import os
import shutil
import subprocess
import time
from datetime import date

import psutil
import pytest

from tests.bench.replies import solver

distributed = pytest.importorskip("distributed")
WORKER = ("distributed.cli.dask_worker", "--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1")


def checking(workers):
    """The worker that runs the slow test, once one does."""
    while True:
        for worker in workers:
            try:
                if any("time.sleep" in str(child.cmdline()) for child in psutil.Process(worker.pid).children(True)):
                    return worker
            except psutil.NoSuchProcess:
                continue
        time.sleep(0.05)


def test_a_worker_that_is_killed_costs_nothing(cosaving, started, server, tasks, store, tmp_path, tmp_path_factory):
    server.script = [solver]
    # Where it can be had, the workers see empty folders in place of the coordinator's.
    hide = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", tmp_path, "--tmpfs", store.home, "--die-with-parent"]
    can_hide = shutil.which("bwrap") and subprocess.run([*hide, "true"]).returncode == 0
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        address, bare = cluster.scheduler_address, {"PATH": os.environ["PATH"]}
        workers = [
            started(*WORKER, address, before=hide if can_hide else (), env=bare, cwd=tmp_path_factory.mktemp("worker"))
            for _ in range(2)
        ]
        with distributed.Client(cluster) as client:
            client.wait_for_workers(2)
        slow = {
            "id": "slow",
            "requirement": "Write solution.py with add(x), which adds 5 to x.",
            "files": {"expected.txt": "6"},
            "test": 'python -c "import time, solution; time.sleep(2); '
            "assert solution.add(1) == int(open('expected.txt').read())\"",
        }
        batch = started("cosaving", "batch", tasks(slow, 1, 2), "--scheduler", address, "--yes", "--json")
        checking(workers).kill()
        done = json.loads(batch.communicate(timeout=100)[0])
        assert len(cluster.scheduler.workers) == 1
        assert [task["status"] for task in done["tasks"]] == ["passed"] * 3
        assert len(server.requests) == 3
        assert done["spent"]["tokens"] == server.billed == store.spent_since(date.today()).tokens
        assert store.execute("SELECT count(*) FROM shortcuts WHERE kind = 'solution'")[0][0] == 3
        assert "x + 5" in (tmp_path / "slow/solution.py").read_text()

        judged = cosaving("bench", tasks(4, 13), "--policy=lean", "--no-consistency", "--scheduler", address, "--json")
        assert judged.json["sections"][0]["rows"][0]["passed"]["value"] == 0.5
