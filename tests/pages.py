"""Fetch the bot's pages, and make a repository with something on each."""

import html
import re

import requests

from tests.systems import LOG
from tests.world import AUTHOR, MAINTAINER

TOKEN = "the-admin-token-of-these-tests"
FLAKY, BROKEN = "tests/test_pool.py::test_shutdown", "tests/test_cart.py::test_total"
BROKEN_LOG = f"FAILED {BROKEN} - assert 1004 == 1005\n"


def public_world(new_world, config="greeting: false\nsummary: true", **settings):
    world = new_world(**{"public_url": True, "admin_token": TOKEN, "poll_seconds": 120} | settings)
    world.repo.workflow("CI", "ci.yml", ["lint", "unit"], on=["pull_request", "push"], push_branches="main")
    if config:
        world.configure(config)
    return world


def get(world, path="", as_operator=False, **query):
    auth = ("", TOKEN) if as_operator else None
    return requests.get(f"{world.url}/r/acme/widget{path}", query, auth=auth, timeout=30)


def text_of(markup):
    spaced = re.sub(r"(?s)<style.*</style>|</?(?:a|code|strong|span|time)\b[^>]*>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", spaced)).split())


def read(world, path="", section="", **options):
    """Return the words of a page, or of the section with this id."""
    response = get(world, path, **options)
    assert response.status_code == 200, response.text
    return text_of(
        re.search(rf'(?s)<section id="{section}".*?</section>', response.text)[0] if section else response.text
    )


def build_base(world, log=None):
    world.wait(2)
    sha = world.repo.push()
    world.repo.runs[-1].finish(["unit"] if log else [], seconds=600, log=log or "")
    world.wait(10)
    return sha


def flake(world, log=LOG, author=MAINTAINER, job="unit", seconds=600):
    """Open a pull request whose job fails, and passes when its author asks again."""
    pull = world.open(author=author)
    pull.finish([job], seconds=seconds, log=log)
    world.wait(10)
    world.say(pull, author, "@bot retry")
    pull.finish()
    world.wait(10)
    return pull


def fail(world, log=LOG, author=AUTHOR, **options):
    pull = world.open(author=author, **options)
    pull.finish(["unit"], log=log)
    world.wait(10)
    return pull


def quarantine(world, pull, test):
    issue = world.repo.issue(MAINTAINER)
    world.say(pull, MAINTAINER, f"@bot quarantine [{test}] #{issue.number}")
    return issue
