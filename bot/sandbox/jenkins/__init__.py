"""A stateful Jenkins: tests move its builds along through these objects, and programs use its remote API."""

from bot.sandbox.jenkins.jobs import Build, Job, Project, QueueItem
from bot.sandbox.jenkins.service import Jenkins

__all__ = ["Build", "Jenkins", "Job", "Project", "QueueItem"]
