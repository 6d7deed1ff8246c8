"""What a memory file says: pure functions over bytes."""
