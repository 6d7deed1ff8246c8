"""Memory as agents are given it."""
