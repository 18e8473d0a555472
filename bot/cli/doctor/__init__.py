"""`runci doctor`."""
