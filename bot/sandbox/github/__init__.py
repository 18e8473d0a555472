"""A stateful GitHub: people act through these objects, and programs through its REST API and webhooks."""

from bot.sandbox.github.actions import Job, Run
from bot.sandbox.github.pulls import Comment, Issue, Pull, Review
from bot.sandbox.github.repos import Repo
from bot.sandbox.github.service import GitHub
from bot.sandbox.github.webhooks import Delivery
from bot.sandbox.server import Call

__all__ = ["Call", "Comment", "Delivery", "GitHub", "Issue", "Job", "Pull", "Repo", "Review", "Run"]
