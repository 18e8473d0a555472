"""Keep each request's reply true, and forget the request once its last word is out."""

from dataclasses import replace

from bot.core import replies
from workers.posts import Wanted, publish
from workers.visit import Visit

GATHER_SECONDS = 8
FEW_ROWS = 5


def answer_all(visit: Visit) -> None:
    for request in visit.state.requests:
        gap = GATHER_SECONDS if len(request.items) > FEW_ROWS and not request.finished else 0
        said = publish(visit, Wanted(request.id, replies.reply(request, visit.settings.name), gap))
        if said and request.finished:
            state = visit.state
            posts = {key: post for key, post in state.posts.items() if key != request.id}
            visit.save(replace(state, requests=tuple(r for r in state.requests if r.id != request.id), posts=posts))
