"""Run graphs, mining, scoring and track records. Nothing here does I/O."""
