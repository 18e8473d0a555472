"""Read a failed job's test reports, and merge them with what its log shows."""
