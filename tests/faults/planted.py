"""For each kind of breach that the simulation looks for, a fault in the product that should cause it."""

from unittest.mock import patch

from cosaving.budget.limits import Limits
from cosaving.budget.prices import Usage
from cosaving.models.billing import Attempt
from cosaving.models.interface import Refused
from cosaving.workspace import apply

_left, _bill, _undo = Limits.left, Attempt.bill, apply.undo

FAULTS = {
    "tokens overspent": patch.object(Limits, "left", lambda self, spent: _left(self, spent).but(tokens=10**6)),
    "money overspent": patch.object(Limits, "left", lambda self, spent: _left(self, spent).but(usd=None)),
    "period overspent": patch("cosaving.memory.store.Store.left_of", lambda self, limits: {}),
    "unbooked": patch.object(
        Attempt, "bill", lambda self, finish, lost: Usage() if lost else _bill(self, finish, lost)
    ),
    "file half written": patch("cosaving.agents.programmer._whole", lambda reply: f"{reply.text}\n```\n"),
    "file damaged": patch.object(apply, "undo", lambda root, done, *rest: _undo(root, done.but(folders=()), *rest)),
    "secret sent": patch("cosaving.secrets.Redactor.__call__", lambda self, text: text),
    "secret stored": patch("cosaving.models.refusals.Refusal.explain", lambda self, _=None: Refused(self._whole)),
    "traceback": patch("cosaving.models.refusals._wait", lambda headers: 1 / 0),
}
