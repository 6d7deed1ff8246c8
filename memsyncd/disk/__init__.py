"""Finding, reading and replacing memory files."""
