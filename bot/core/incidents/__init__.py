"""Faults that hit many pull requests at once: how one is seen, how it ends, and what is then done for them."""
