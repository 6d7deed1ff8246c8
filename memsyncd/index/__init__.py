"""index.db: building it, and every query. No SQL stands outside this package."""
