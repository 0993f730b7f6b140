import base64
import json
import random
from pathlib import Path

import pytest

from cosaving.budget import tokens

_random = random.Random(1)
ORDINARY = {
    "prose": "Write an expense tracker that keeps its data in a file, and prints the total for each category.\n" * 5,
    "code": Path(json.__file__).with_name("decoder.py").read_text(),
    "digits": " ".join(str(_random.randrange(10**8)) for _ in range(200)),
    "chinese": "写一个函数，计算两个列表中共同的元素，并把结果排序后返回。" * 10,
}
ODD = {
    "base64": base64.b64encode(_random.randbytes(900)).decode(),
    "hex": _random.randbytes(600).hex(),
    "letters": "".join(_random.choices("abcdefghijklmnopqrstuvwxyz", k=900)),
    "genes": "".join(_random.choices("ACGT", k=900)),
    "finnish": "Kirjoita ohjelma, joka laskee kahden luettelon yhteiset alkiot ja palauttaa ne. " * 5,
    "emoji": "🧾🎉 ok 👩‍👩‍👧 " * 50,
    "blanks": "a \t \n  \n\t\t b   " * 80,
}


@pytest.fixture(scope="module")
def real_count():
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")).compile()
    return lambda text: len(tokenizer.encode(text).ids)


@pytest.mark.real_model
@pytest.mark.parametrize("kind", [*ORDINARY, *ODD])
def test_the_bounds_hold_for_a_real_tokenizer(real_count, kind):
    text = {**ORDINARY, **ODD}[kind]
    assert tokens.at_least(text) <= real_count(text) <= tokens.at_most(text)
    assert kind in ODD or tokens.at_most(text) < 2 * real_count(text)


def test_each_digit_and_each_foreign_byte_may_be_a_token():
    assert tokens.at_most("1234567890") == 10
    assert tokens.at_most("函数") == 6
