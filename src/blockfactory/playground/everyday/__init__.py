"""Rewrites a request in everyday words as sentences that have a set form.

The stages are `spelling`, `normalizing`, `mentions` (the words for objects), `clauses`, and a reading of each
clause, for which `context` resolves the mentions. A word that no stage accounts for makes it fail.
"""
