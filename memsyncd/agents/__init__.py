"""Which agent keeps what, and where."""
