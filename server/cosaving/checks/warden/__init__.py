"""A small process that stands between us and each program we run. It starts for every run, so it imports little."""
