"""Keep each request's reply up to date, and forget the request once its final text is posted."""

from dataclasses import replace
from functools import partial

from structlog.contextvars import bound_contextvars

from bot.core.features.effects import PutComment
from bot.core.model.state import Post, Request
from bot.core.replies import reply
from bot.services.errors import try_each
from bot.services.github import comments
from bot.services.github.api import Api
from bot.store.limits.shares import Priority
from workers import priorities, set_aside
from workers.posts import publish, reposted
from workers.pull import auditing
from workers.reader import Reader
from workers.visit import Visit

GAP_SECONDS = 8  # between the edits of a reply with more than a few rows
FEW_ROWS = 5


def answer_all(visit: Visit, reader: Reader) -> None:
    try_each(partial(_update_request, visit, reader.api), visit.state.requests)


def _update_request(visit: Visit, api: Api, request: Request) -> None:
    with bound_contextvars(delivery=request.delivery):
        up_to_date = _answer(visit, api.at(priorities.of_reply(request)), request)
        request = set_aside.add_if_stuck(visit, api.repo, visit.state.request(request.id) or request)
        auditing.note_outcome(visit, api.repo, request)
    if up_to_date and reply.is_final(request) and not request.lasts and not set_aside.is_kept(visit, request):
        visit.save(visit.state.without(request.id))


def _answer(visit: Visit, api: Api, request: Request) -> bool:
    page_url = visit.settings.page_of(api.repo.name, visit.number, visit.state.private)
    body = reply.text(request, visit.settings.name, visit.state, page_url)
    first = visit.state.posts.get(request.id, Post())
    if first.id and reply.worth_notifying(request) and not _post_anew(visit, api, request, body, first):
        return False
    gap = GAP_SECONDS if len(request.tasks) > FEW_ROWS and not request.finished else 0
    in_between = first.id and not request.finished  # neither the reply's first text nor its result
    return publish(visit, api.at(Priority.COSMETIC) if in_between else api, PutComment(request.id, body, gap))


def _post_anew(visit: Visit, api: Api, request: Request, body: str, first: Post) -> bool:
    """Replace the reply with a new comment, since GitHub doesn't notify people of edits. Return whether that is done.

    The old reply is deleted only once the new one exists.
    """
    key = reposted(request.id)
    if not publish(visit, api, PutComment(key, body)):
        return False
    new = visit.state.posts[key]
    if new.id:
        comments.delete(api, first.id)
    state = visit.state.without(key).with_post(request.id, new if new.id else first)
    visit.save(state.with_request(replace(request, notify="never")))
    return True
