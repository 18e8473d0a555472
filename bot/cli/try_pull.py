"""`runci try`: parse the arguments, and print the preview that `workers.preview` makes of the pull request."""

import importlib
import re
from collections import Counter
from typing import BinaryIO

import click
from rich.console import Console
from rich.markdown import Markdown
from rich.padding import Padding

from bot.cli import token_only
from bot.core.config.loader import MAX_BYTES
from bot.core.model.preview_report import Preview, PreviewRequest
from bot.services.errors import Halted, ServiceError

_PULL = re.compile(rf"{token_only.REPO}(?:#|/pull/)(?P<number>[1-9]\d{{0,9}})(?:[/?#]\S*)?", re.A)
_FOLD = re.compile(r"</?(?:details|summary)>")


def run(pull: str, comment: str | None, config: BinaryIO | None, asker: str | None) -> None:
    if not (named := _PULL.fullmatch(pull.strip())):
        raise click.UsageError("Name the pull request as OWNER/REPO#N, such as acme/widget#12, or give its URL.")
    if asker and not re.fullmatch(r"@?[\w-]+", asker, re.A):
        raise click.UsageError("--as takes a GitHub login.")
    settings = token_only.settings_for(named["host"], "pull request")
    file = config.read(MAX_BYTES + 1) if config else None
    ask = PreviewRequest(
        named["repo"],
        int(named["number"]),
        comment,
        (asker or "").removeprefix("@"),
        file,
        config.name if config else "",
    )
    try:
        # Imported by name, because `bot` never imports `workers`.
        preview = importlib.import_module("workers.preview").preview_pull(settings, ask)
    except (ServiceError, Halted) as error:
        raise token_only.advice(error, "pull request", f"{ask.repo}#{ask.number}", settings) from None
    _show(preview, ask, settings.name)


def _show(preview: Preview, ask: PreviewRequest, handle: str) -> None:
    console = Console(markup=False, highlight=False, emoji=False)

    def section(title: str, *lines: str, markdown: str = "") -> None:
        console.print(f"\n{title}", style="bold", soft_wrap=True)
        for line in lines:
            console.print(f"  {line}", soft_wrap=True)
        if markdown:
            text = Markdown(_FOLD.sub("", markdown), hyperlinks=True, code_theme="ansi_dark")
            console.print(Padding(text, (0, 0, 0, 2)))

    console.print(
        f"{ask.repo}#{ask.number} by {preview.author}, at {preview.head[:7]}. Nothing was written.", soft_wrap=True
    )
    for note in preview.notes:
        console.print(Markdown(note))
    tally = ", ".join(f"{count} {result}" for result, count in Counter(job.result for job in preview.jobs).items())
    section(f"Jobs: {tally or 'none on this commit'}", *(f"{job.title}: {job.state}" for job in preview.jobs))
    section(f"runci/summary would be: {preview.summary.state}", preview.summary.description)
    if preview.causes:
        section("What broke")
        for cause in preview.causes:
            console.print(Padding(Markdown(cause.markdown), (0, 0, 0, 2)))
            for line in cause.lines:
                console.print(f"    {line}", style="dim", soft_wrap=True)
    if ask.comment is None:
        section("To see what a command would do", f'runci try {ask.repo}#{ask.number} "@{handle} run ci"')
        return
    section(f"If {preview.asker} wrote that, the bot would", *(preview.actions or ["start and stop nothing"]))
    if preview.reply:
        section("It would reply", markdown=preview.reply)
    else:
        section("It would not reply", preview.silence or _not_addressed(ask.comment, handle))


def _not_addressed(comment: str, handle: str) -> str:
    other = re.match(r"\s*@([\w-]+)", comment, re.A)
    hint = f" If @{other[1]} is to be the bot's handle, set RUNCI_NAME={other[1]}." if other else ""
    return f"The comment doesn't mention @{handle}, and holds no phrase.{hint}"
