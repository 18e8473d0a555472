"""Where a command finds the deployment's Redis."""

from bot.settings import Settings
from bot.store.private_server import socket_url


def redis_url_for(settings: Settings) -> str:
    """REDIS_URL, or else the socket of the private server that `runci serve` runs in the data folder."""
    return settings.redis_url.get_secret_value() if settings.redis_url else socket_url(settings.data_dir)
