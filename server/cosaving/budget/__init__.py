"""Limits, prices, token bounds and the ledger."""
