"""The memory page: parse, call the layers below, render."""
