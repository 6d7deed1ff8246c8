"""Carries changes between machines through a git remote."""
