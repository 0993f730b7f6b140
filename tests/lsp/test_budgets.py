import pytest

from cosaving.budget.limits import Limits
from cosaving.errors import UsageError
from cosaving.lsp.budgets import read

USUAL = Limits(tokens=60_000, seconds=930, usd=1)


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        ("5000", {"tokens": 5000}),
        (" 1.5k Tokens,2 min; $0.05 ", {"tokens": 1500, "seconds": 120, "usd": 0.05}),
        ("20,000 tokens, 90s", {"tokens": 20_000, "seconds": 90}),
        (".5 USD", {"usd": 0.5}),
        ("1 h 2 min 5 s", {"seconds": 3725}),
    ],
)
def test_a_typed_budget_is_read_and_reads_back(text, changes):
    budget = read(text, USUAL)
    assert budget.limits == USUAL.but(**changes)
    assert read(budget.description, Limits()).limits == budget.limits


@pytest.mark.parametrize(
    "text", ["", "lots", "0", "-5", "nan", "$0", "1.5 tokens", "5m", "$0,05", "10 000", "$1 $2", "5 €"]
)
def test_an_unclear_budget_is_refused(text):
    with pytest.raises(UsageError):
        read(text, USUAL)
