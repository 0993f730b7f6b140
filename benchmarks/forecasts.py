"""How often a store's runs fell within the forecast made before them: `python benchmarks/forecasts.py HOME [LAST]`."""

import sys
from pathlib import Path

from cosaving.memory.store import Store


def main(home: Path, last: int) -> None:
    store = Store(home)
    runs = [store.load(row.id) for row in store.runs(most=last) if row.calls]
    pairs = [(run.spent, run.started.forecast) for run in runs if run.started.forecast]
    for resource in ("tokens", "seconds"):
        held = sum(
            getattr(forecast.low, resource) <= getattr(spent, resource) <= getattr(forecast.high, resource)
            for spent, forecast in pairs
        )
        print(f"{resource}: {held} of {len(pairs)} runs ({held / len(pairs):.0%}) fell within the 80% range")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 10**6)
