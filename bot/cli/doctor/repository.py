"""Check one repository: the bot's access, its `runci.yml`, and the jobs and teams named there."""

from dataclasses import replace

from github.Repository import Repository

from bot.cli.doctor.defaults import read_defaults
from bot.cli.doctor.webhooks import check_repository_hook
from bot.core.checks.workflows import read_workflow
from bot.core.config.loader import read_config
from bot.core.config.problems import ConfigError
from bot.core.config.schema import CONFIG_PATH, DEFAULTS_PATH, DEFAULTS_REPO, Config
from bot.core.features import summary
from bot.core.parsing import template
from bot.services.checkup import Checkups, attempt, fail, ok, warn
from bot.services.ci.drivers import driver_for
from bot.services.github.app.inspector import Inspector
from bot.settings import Settings


def check_repository(settings: Settings, github: Inspector, name: str) -> Checkups:
    owner = name.partition("/")[0]
    if not settings.serves(name):
        yield fail("The bot ignores this repository", f"Add {owner} to RUNCI_OWNERS.")
    if settings.app_id:
        installation = github.installation_on(name)
        if installation is None:
            fix = f"Check the name, or add the repository at {github.app().html_url}/installations/new"
            yield fail("The App is not installed on this repository", fix)
            return
        github = Inspector(github.client, installation.id)
    repo = github.repository(name)
    if repo is None:
        yield fail("The bot can't see this repository", "Check the name, or give the bot's account write access.")
        return
    defaults, problems = read_defaults(settings, github, owner)
    yield from problems
    yield from check_visible_repository(settings, github, repo, defaults)


def check_visible_repository(
    settings: Settings, github: Inspector, repo: Repository, defaults: bytes | None
) -> Checkups:
    if repo.archived:
        yield ok("It is archived, so the bot does nothing here")
        return
    if settings.is_read_only(repo.full_name):
        yield warn("The bot writes nothing here", "To go live, take the repository out of RUNCI_READ_ONLY.")
    elif settings.app_id or (repo.permissions and repo.permissions.push):
        yield ok("The bot has access")
    else:
        yield fail("The bot's account can't write here", f"Give it the Write role at {repo.html_url}/settings/access")
    if not settings.app_id:
        yield from attempt("the webhook", check_repository_hook(github, repo))
    yield from attempt(CONFIG_PATH, _file(settings, github, repo.full_name, repo.default_branch, defaults))


def config_failures(error: ConfigError, owner: str) -> Checkups:
    for problem in error.problems:
        path = DEFAULTS_PATH if problem.in_defaults else CONFIG_PATH
        where = f" in {owner}/{DEFAULTS_REPO}" * problem.in_defaults
        fix = f"Correct it on the default branch; `runci check-config {path}` checks your copy."
        yield fail(f"{path}{where}, {problem}", fix)
    if error.more:
        yield fail(f"{CONFIG_PATH} has {error.more} more", "Correct those above, and run this again.")


def _file(settings: Settings, github: Inspector, repo: str, branch: str, defaults: bytes | None) -> Checkups:
    data = github.file(repo, CONFIG_PATH)
    try:
        config = read_config(data or b"", defaults or b"")
    except ConfigError as error:
        yield from config_failures(error, repo.partition("/")[0])
        return
    whose = "the defaults" if defaults is None else "the owner's defaults"
    yield ok(f"There is no {CONFIG_PATH}, so {whose} apply" if data is None else f"{CONFIG_PATH} is valid")
    for job, spec in config.jobs.items():
        target = replace(spec.target(job), branch=branch if spec.after_merge == "start" else "")
        yield from attempt(f"job {job}", driver_for(target).check_job(settings, github, repo, target))
    if config.mirror:
        yield from attempt("the mirror", _mirror(github, repo, config))
    if config.retries.automatic_on("merge_group"):
        yield from attempt("the merge queue", _queue_retries(github, repo, branch, config))
    for team in config.teams:
        yield from attempt(f"team {team}", _team(github, team))


def _mirror(github: Inspector, repo: str, config: Config) -> Checkups:
    for path in github.workflow_paths(repo):
        workflow = read_workflow(path, github.file(repo, path) or b"")
        if workflow and "push" in workflow.on and workflow.on["push"].admits_branch(config.mirror_of(1)):
            yield ok(f"{path} listens for pushes to {config.mirror}")
            return
    fix = "Make `mirror` fit the `branches` of the workflow's `push` trigger."
    yield warn(f"No workflow listens for pushes to {config.mirror}, so the summary waits for none", fix)


def _queue_retries(github: Inspector, repo: str, branch: str, config: Config) -> Checkups:
    if not config.summary:
        yield warn("Nothing is retried in the merge queue without the summary", f"Set `summary` in {CONFIG_PATH}.")
        return
    required = github.required_checks(repo, branch)
    if others := [name for name in required if name not in (summary.CONTEXT, template.CONTEXT)]:
        yield warn(
            f"{branch} also requires {', '.join(others)}, whose failure ejects a merge queue entry before any retry",
            f"Require {summary.CONTEXT} in the branch's rules, and move the others to `summary.required`.",
        )
    elif summary.CONTEXT in required:
        yield ok("No other required check ejects a merge queue entry before a retry")
    else:
        yield warn(
            f"I see no rule that {branch} requires {summary.CONTEXT}, so its merge queue waits for no retry",
            "Require it in the branch's rules.",
        )


def _team(github: Inspector, team: str) -> Checkups:
    if github.sees_team(team):
        yield ok(f"The team {team} is visible")
    else:
        fix = "Use the slug in the team's URL, and let the bot read that organization's members."
        yield fail(f"The bot can't see the team {team}", fix)
