"""Which file is which, and what its agent needs of it."""
