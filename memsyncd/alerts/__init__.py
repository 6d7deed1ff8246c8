"""What needs the user. An alert is worked out from how things stand, so it ends when its cause does."""
