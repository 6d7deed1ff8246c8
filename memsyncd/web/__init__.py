"""The memory page: parse, call the engine, render."""
