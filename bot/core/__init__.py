"""Pure decisions. Nothing here does I/O or reads the clock."""
