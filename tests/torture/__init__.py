"""Tries to make smm lose, repeat or reorder a message. `make torture` runs it at full size."""
