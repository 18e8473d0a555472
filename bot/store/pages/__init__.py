"""What the workers store for the pages under `/r/`."""
