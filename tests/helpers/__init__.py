"""What the tests share: machines, servers and clients."""
