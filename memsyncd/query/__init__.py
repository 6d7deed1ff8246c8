"""What the commands that only read ask: diff, show, blame and search."""
