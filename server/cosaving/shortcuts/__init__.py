"""What a finished run teaches, and which move pays next. Nothing here does I/O.

- Learning starts at `mining.mine`, which turns a run into shortcuts. `generalising` makes a repair fit other programs,
  and `patches` replays it, by the tokens of `lexing` and with `imports`.
- Choosing starts at `ranking.rank`, on the paper's equations in `scoring` and the track records in `records`.
"""
