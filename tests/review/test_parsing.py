import gc
import time
from concurrent.futures import ThreadPoolExecutor

from cosaving.memory.lessons import Lessons
from cosaving.review.known import KnownFaults


def test_files_are_searched_on_several_threads_while_garbage_is_collected(store, tmp_path):
    known, code = KnownFaults(Lessons(store), tmp_path, ""), "import time\n" + "x = [[1]]\n" * 500 + "time.clock()\n"

    def search(depth):
        return search(depth - 1) if depth else len(list(known.in_text("a.py", code)))

    gc.callbacks.append(let_others_run := lambda *_: time.sleep(0))
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(search, range(12))) == {1}
    finally:
        gc.callbacks.remove(let_others_run)
    assert gc.isenabled()
