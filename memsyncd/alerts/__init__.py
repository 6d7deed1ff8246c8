"""What needs the user. An alert is worked out from the current state, so it ends when its cause does."""
