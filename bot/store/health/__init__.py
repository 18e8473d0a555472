"""What the health checks read."""
