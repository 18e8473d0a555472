import threading

import pytest
from werkzeug.serving import make_server

from bot.web.app import create_app
from tests.browser.chromium import running_chromium


@pytest.fixture(scope="session")
def tab(tmp_path_factory):
    with running_chromium(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def site(world):
    """Serve the pages with threads: a browser's idle connection would block the world's one-thread server."""
    server = make_server("127.0.0.1", 0, create_app(world.settings, clock=world.clock), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
