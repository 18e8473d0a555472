"""What the bot does outside pull requests: in the merge queue, and on base branches."""
