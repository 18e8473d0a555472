"""The visit to the GitHub App itself."""
