"""The commands that write or check, one to a file."""
