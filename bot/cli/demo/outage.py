"""A repository with `retries.recover`. It has an outage to itself, so that no other scene's builds are re-run."""

from bot.cli.demo.project import NETWORK_LOG
from bot.sandbox.github import GitHub, Pull, Repo

CONFIG = """
greeting: false
summary: true
retries:
  recover: 1000
"""
AUTHORS = ("ann", "bob", "cy")
PASS_SECONDS = 212


def outage_repo(github: GitHub) -> Repo:
    repo = github.repo("acme/gizmo")
    repo.workflow("CI", "ci.yml", ["lint", "unit"])
    repo.write_file(".github/runci.yml", CONFIG)
    return repo


def begin(repo: Repo) -> list[Pull]:
    pulls = [repo.open_pull(author) for author in AUTHORS]
    for pull in pulls:
        pull.finish(["unit"], seconds=14, log=NETWORK_LOG)
    return pulls


def end(repo: Repo) -> None:
    repo.open_pull("dee").finish(seconds=PASS_SECONDS)
