import threading

import tiktoken

from cosaving.events import Message
from cosaving.models.vocabulary import Vocabulary

MESSAGES = [Message(role="user", content="<|endoftext|>")]


def test_there_is_no_count_until_it_is_loaded_and_special_text_counts_as_text(monkeypatch):
    def load(_):
        downloaded.wait()
        ranks = {bytes([byte]): byte for byte in range(256)}
        return tiktoken.Encoding("bytes", pat_str=".", mergeable_ranks=ranks, special_tokens={"<|endoftext|>": 256})

    downloaded = threading.Event()
    monkeypatch.setattr(tiktoken, "encoding_for_model", load)
    vocabulary = Vocabulary("gpt-4o")
    assert vocabulary.count(MESSAGES) is None
    downloaded.set()
    vocabulary.loading.join()
    assert vocabulary.count(MESSAGES) == 13 + 16


def test_a_model_that_tiktoken_does_not_know_has_no_count():
    vocabulary = Vocabulary("house-blend")
    vocabulary.loading.join()
    assert vocabulary.count(MESSAGES) is None
