"""index.db: building it, and every query. There is no SQL outside this package."""
