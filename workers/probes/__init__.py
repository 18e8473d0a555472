"""The visit that probes GitHub and the CI servers, for the health checks."""
