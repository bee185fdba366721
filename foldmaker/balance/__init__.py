"""Spreads groups or rows over folds so that every count is even. Start at `balance.py`, or at docs/balancer.md."""
