"""Keep each request's reply true, and forget the request once its last word is out."""

from dataclasses import replace

from bot.core import replies
from bot.core.state import Post, Request
from bot.services import comments
from workers.posts import Wanted, publish
from workers.visit import Visit

GATHER_SECONDS = 8
FEW_ROWS = 5


def answer_all(visit: Visit) -> None:
    for request in visit.state.requests:
        if _answer(visit, request) and request.finished:
            state = visit.state
            posts = {key: post for key, post in state.posts.items() if key not in (request.id, _anew(request))}
            visit.save(replace(state, requests=tuple(r for r in state.requests if r.id != request.id), posts=posts))


def _anew(request: Request) -> str:
    return f"{request.id}:done"


def _answer(visit: Visit, request: Request) -> bool:
    body, first = replies.reply(request, visit.settings.name), visit.state.posts.get(request.id, Post())
    if first.id and replies.worth_notifying(request):
        # GitHub notifies of new comments, not of edits. The old one goes only once the new one stands.
        if not publish(visit, Wanted(_anew(request), body)):
            return False
        if visit.state.posts[_anew(request)].id:
            comments.delete(visit.api, first.id)
            return True
    gap = GATHER_SECONDS if len(request.items) > FEW_ROWS and not request.finished else 0
    return publish(visit, Wanted(request.id, body, gap))
