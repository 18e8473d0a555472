"""Find the work that a failure kept from running. A quarantine can't excuse a job that left any."""
