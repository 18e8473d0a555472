"""`runci setup`."""
