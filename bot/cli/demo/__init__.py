"""`runci demo`: the real service, talking to the sandbox."""
