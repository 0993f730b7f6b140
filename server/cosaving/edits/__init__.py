"""Turns a model's reply into a new state of the code. Nothing here writes a file.

Start at `reading.read_reply`. A step that cannot go on raises `refusal.UnusableReply`.

1. What the reply says. `thinking` drops the thoughts, `fences` finds the blocks, `hunks` reads those that are patches,
   and `labels` gives each its file, by the rules of `names`.
2. What the model saw. A `document` is a file under change. `sight` knows which of its lines were shown, and `notes`
   keeps aside the docstrings and comments that were not.
3. The change. `patching` takes hunks, and `rewriting` takes blocks without markers. Old lines are found by `matching`.
   Whole definitions are cut apart by `snippets`, and put in by `definitions`, `placement` and `imports`.

All along, `syntax` parses, `lines` compares, `elision` spots code that is left out, and `intent` tells what the
requirement wants gone.
"""
