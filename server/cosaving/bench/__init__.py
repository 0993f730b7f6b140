"""Many runs under one budget: batches, and benchmarks with their reports.

- Both read `tasks`, lay out their `starts`, and run on a `crew`, which spends from a `purse` and checks on `sites`.
- A batch starts at `batch.run_batch`.
- A benchmark starts at `race.Race`. It follows a `plan`, asks the `judge`, and writes `results`. An `outside` agent
  reaches the model through the `relay`.
- A report starts at `report.report_of`, with `estimates` for its intervals. `page` shows it, with `charts`.
"""
