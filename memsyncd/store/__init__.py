"""What memsync keeps for itself: the repository, its index and the state beside them."""
