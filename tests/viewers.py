"""People who open the pages under /r/, and a bot that they can sign in to."""

import requests
from pydantic import SecretStr

ADMIN_TOKEN = "the-admin-token"
PAGE = "/r/acme/widget"


def with_pages(new_world, private=False, **options):
    """Return a world whose bot has a sign-in and has heard of acme/widget, which `reader` may read."""
    world = new_world(**{"app": True, "public_url": True, "admin_token": ADMIN_TOKEN} | options)
    app = world.gh.app
    app.callback_urls = [f"{world.settings.public_url}/login/callback"]
    if world.settings.app_id:
        world.restart(app_client_id=app.client_id, app_client_secret=SecretStr(app.client_secret))
    world.repo.private = private
    world.repo.grant("reader", "read")
    world.repo.open_pull("maintainer", fork=False)
    world.deliver()
    return world


def use_github_as(world, login):
    world.gh.oauth.user = login
    world.gh.oauth.members.add(login)


class Browser(requests.Session):
    def __init__(self, world):
        super().__init__()
        self.world, self.trust_env = world, False
        self.headers["Accept"] = "text/html"

    def open(self, path=PAGE, **options):
        return self.get(self.world.url + path, **options)

    def status(self, path=PAGE):
        return self.open(path).status_code

    def visit_github(self, login="reader", next=PAGE, authorize="1"):
        """Begin to sign in, and return the address to which GitHub sends the browser back."""
        use_github_as(self.world, login)
        github = self.open("/login", params={"next": next}, allow_redirects=False).headers["location"]
        return self.post(github, {"authorize": authorize}, allow_redirects=False).headers["location"]

    def sign_in(self, login="reader"):
        assert self.get(self.visit_github(login), allow_redirects=False).status_code == 303
        return self
