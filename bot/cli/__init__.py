"""The `runci` command."""
