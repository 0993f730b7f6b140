"""The store of runs, and what is learned from them."""
