import itertools

import pytest

from cosaving.models import arrival
from cosaving.models.interface import Chunk

ASSERTS = [f"assert total([{n}, {n + 1}]) == {2 * n + 1}\n" for n in range(300)]
TABLE = [f"    [{n * 7 % 10}, {n}, {n * n}, {n % 3}],\n" for n in range(600)]


@pytest.mark.parametrize(
    ("lines", "is_local", "loops"),
    [(["print(total)\n"] * 600, False, True), (ASSERTS, True, True), (ASSERTS, False, False), (TABLE, True, False)],
)
def test_a_reply_that_will_not_recover_is_told_from_a_long_one(monkeypatch, lines, is_local, loops):
    monkeypatch.setattr(arrival.time, "monotonic", itertools.count(1).__next__)
    reply, verdicts = arrival.Arrival(), []
    for line in lines:
        reply.add(Chunk(line, is_local=is_local))
        verdicts.append(reply.is_looping)
    assert any(verdicts) == loops
