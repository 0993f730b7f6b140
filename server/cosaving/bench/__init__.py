"""Task sets, metrics, batches and reports."""
