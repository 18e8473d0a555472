"""runci: a chat-bot for pull-request CI."""
