"""Records every change to agent memory in git, and undoes any one of them."""
