"""The pages for contributors and maintainers. They read only Redis, and change nothing."""
