"""From the disk to a commit, and back."""
