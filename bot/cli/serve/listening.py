"""The address that the web server listens on."""

import errno
import socket

import click

from bot.settings import Settings


def free_port() -> int:
    """Return a loopback port for a server that is yet to start.

    A closed connection leaves it in TIME_WAIT, so that meanwhile the kernel gives it to nobody who asks for any port.
    """
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return int(server.getsockname()[1])


def free_address(settings: Settings) -> str:
    """Return RUNCI_HOST as an IP address, after checking that PORT is free on it.

    granian binds with SO_REUSEPORT, so left alone it would share a port with another runci and take half its webhooks.
    """
    try:
        found = socket.getaddrinfo(settings.host.strip("[]"), settings.port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        socket.create_server(address, family=family).close()
    except (socket.gaierror, UnicodeError):
        raise click.ClickException(f"RUNCI_HOST ({settings.host}) is not an address or a known name.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"Port {settings.port} is already in use on {settings.host}. Stop what uses it, or set PORT."
        else:
            message = f"Can't listen on RUNCI_HOST {settings.host}, PORT {settings.port}: {error.strerror}"
        raise click.ClickException(message) from None
    return str(address[0])
