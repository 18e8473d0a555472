"""`runci try`: run the worker's real visits in read-only mode, with an in-process Redis."""

from dataclasses import replace

from bot.core.checks import job_status
from bot.core.features import summary, summary_causes
from bot.core.model.events import Comment, Event
from bot.core.model.jobs import Job
from bot.core.model.preview_report import Preview, PreviewCause, PreviewJob, PreviewOverrides, PreviewRequest
from bot.core.model.state import State
from bot.core.replies import explanations, reasons
from bot.core.replies.reply import unexplained
from bot.core.tasks import head_commit
from bot.core.text import code
from bot.core.triage.logs.cleaning import visible
from bot.services.errors import Refused
from bot.services.github import people
from bot.settings import Settings
from bot.store.queue import inbox
from bot.store.queue.lease import read_state
from bot.store.records import audit_trail
from workers import offline
from workers.failures import log_reading, verdicts
from workers.reader import Reader
from workers.reconcile import reconcile

COMMENT_ID = "comment-0"
MAX_VISITS = 10


def preview_pull(settings: Settings, question: PreviewRequest) -> Preview:
    overrides = PreviewOverrides(question.config, question.config_name)
    with offline.reader_of(settings, question.repo, question.number, overrides) as reader:
        preview = _without_comment(reader, question)
        return preview if question.comment is None else _with_comment(preview, reader, question)


def _without_comment(reader: Reader, question: PreviewRequest) -> Preview:
    facts = reader.pull()
    state = head_commit.observe(State(), facts.pull, facts.now)
    statuses = job_status.on_pull(state, facts, reader)
    listed = [status.job for status in statuses if status.job]
    jobs = [*listed, *(job for job in reader.ci(state).jobs if job not in listed)]
    broken = summary_causes.broken(statuses) + [
        job for job in jobs if _failed_by_itself(job) and job not in summary_causes.broken(statuses)
    ]
    explained = broken[: explanations.MAX_EXPLAINED]
    found = offline.with_logs(
        reader,
        lambda: log_reading.map_all(
            lambda job: verdicts.explain_requested(reader, state, job.target, state.head.sha, job.builds[-1]), explained
        ),
    )
    groups = explanations.in_full((job.title, explanation) for job, explanation in zip(explained, found, strict=True))
    causes = [PreviewCause(markdown, log_lines) for markdown, log_lines in groups]
    if more := len(broken) - len(explained):
        causes.append(
            PreviewCause(
                f"{more} more failed. Ask about one with the comment {code(f'@{facts.handle} why [job]')}.", ()
            )
        )
    return Preview(
        facts.pull.author,
        question.asker or facts.pull.author,
        facts.pull.head,
        tuple(filter(None, [facts.config_error])),
        tuple(PreviewJob(visible(job.title), str(job.result or "not run"), reasons.job_state(job)) for job in jobs),
        replace(
            summary_status := summary.status_of(statuses, state, facts, reader),
            description=visible(summary_status.description),
        ),
        tuple(causes),
    )


def _failed_by_itself(job: Job) -> bool:
    return bool(job.build and job.build.result.broke and not job.build.follows)


def _with_comment(preview: Preview, reader: Reader, question: PreviewRequest) -> Preview:
    runtime, repo, subject = reader.runtime, reader.api.repo, reader.lease.subject
    preview = _with_known_roles(preview, reader)
    comment = Comment(
        preview.asker, question.comment or "", by_pull_author=preview.asker.casefold() == preview.author.casefold()
    )
    comment = replace(comment, author=preview.author) if comment.by_pull_author else comment
    # Date the comment slightly ahead, so that the bot sees the head commit before the comment is written.
    runtime.add_event(Event(COMMENT_ID, "comment", repo, subject.number, runtime.clock() + 2, comment=comment))
    for _ in range(MAX_VISITS):
        reconcile(*subject)
        runtime.background.finish()
        request = read_state(runtime.redis, subject).request(COMMENT_ID)
        if not reader.lease.first_event() and not (request and unexplained(request)):
            break
        inbox.wake(runtime.queue, subject, runtime.clock(), runtime.clock)
    else:
        raise Refused("I couldn't finish with the comment; the warnings above say why")
    dry_runs = audit_trail.trail(runtime.redis, repo.id, audit_trail.DRY_RUNS)[::-1]
    reply = next((entry.detail for entry in dry_runs if entry.id.endswith(f"comment {COMMENT_ID}")), "")
    actions = (entry.command for entry in dry_runs if entry.command.startswith(("start", "cancel", "approve", "merge")))
    silence = next((entry.detail for entry in audit_trail.trail(runtime.redis, repo.id, audit_trail.MENTIONS)), "")
    return replace(preview, actions=tuple(map(visible, actions)), reply=reply, silence=silence)


def _with_known_roles(preview: Preview, reader: Reader) -> Preview:
    """If the token can't read roles, assume that the asker and the author can only read, and add a note saying so.

    GitHub reveals roles only to those with write access. The bot would have that, but this token may not.
    """
    try:
        people.read_role(reader.api, preview.asker)
    except Refused:
        logins = dict.fromkeys((preview.asker, preview.author))
        reader.runtime.overrides = replace(
            reader.runtime.overrides, roles={login.casefold(): "read" for login in logins}
        )
        note = (
            f"This token can't see who has write access, so I take it that {code(preview.asker)} has none. "
            "To try a maintainer's command, name them under `allow.users` in a file for `--config`."
        )
        return replace(preview, notes=(*preview.notes, note))
    return preview
