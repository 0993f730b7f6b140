from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types import ChatModel

from cosaving.budget.ledger import OutOfBudget, reserve
from cosaving.budget.limits import Spend
from cosaving.budget.prices import Price, Usage, listed_price
from cosaving.models.address import OPENAI_URL
from cosaving.models.choice import DEFAULT_OPENAI_MODEL

rates = st.floats(0, 200)
prices = st.builds(Price, input=rates, output=rates, cache_read=st.none() | rates, cache_write=st.none() | rates)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.integers(-10, 50_000), st.floats(0, 2), prices, st.integers(0, 20_000), st.integers(32, 20_000), st.data())
def test_no_bill_within_a_reservation_passes_what_was_left(tokens, usd, price, prompt, most, data):
    try:
        worst = reserve(Spend(tokens=tokens, usd=usd), price, prompt, 32, most)
    except OutOfBudget:
        assert prompt + 32 > tokens or price.at_most(prompt, 32) > usd * 0.999999
        return
    read = data.draw(st.integers(0, prompt))
    bill = Usage(
        prompt=prompt, reply=worst.reply, cache_read=read, cache_write=data.draw(st.integers(0, prompt - read))
    )
    assert 32 <= worst.reply <= most
    assert bill.tokens <= tokens
    assert price.of(bill) <= usd


def test_cached_tokens_are_charged_once():
    price = Price(input=2, output=8, cache_read=0.2)
    assert price.of(Usage(prompt=10_000, cache_read=8_000, reply=100)) == pytest.approx(0.0064)


def test_a_prompt_is_reserved_at_its_dearest_rate():
    worst = reserve(Spend(tokens=10**6, usd=1), Price(input=4, output=0, cache_write=5), 1000, 32, 100)
    assert worst.usd == pytest.approx(0.005)


def test_prices_are_found_by_provider_or_by_maker():
    assert listed_price("gpt-4o", "http://127.0.0.1/v1").output == 10
    assert listed_price("openai/gpt-4o", "https://openrouter.ai/api/v1").output == 10
    assert listed_price("house-blend", "http://127.0.0.1/v1") is None
    assert listed_price("models/gemini-2.5-flash", "https://generativelanguage.googleapis.com/v1beta/openai")


def test_the_default_model_is_priced_and_is_one_of_openais():
    assert listed_price(DEFAULT_OPENAI_MODEL, OPENAI_URL).output > 0
    assert DEFAULT_OPENAI_MODEL in get_args(ChatModel)
