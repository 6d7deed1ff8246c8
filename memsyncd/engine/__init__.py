"""What memsync does. Returns data and never prints."""
