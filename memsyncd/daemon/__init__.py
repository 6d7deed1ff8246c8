"""The long-running recorder and its user service."""
