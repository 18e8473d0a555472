"""The baseline: a re-run bot as one would first write it, with Flask, rq and PyGithub on their defaults."""

import hmac
import os
import re
import time

from flask import Flask, abort, request
from github import Auth, Github
from redis import Redis
from rq import Queue

app = Flask(__name__)
queue = Queue(connection=Redis.from_url(os.environ["REDIS_URL"]))


@app.post("/webhook")
def receive():
    digest = hmac.digest(os.environ["RUNCI_WEBHOOK_SECRET"].encode(), request.get_data(), "sha256").hex()
    if not hmac.compare_digest(request.headers.get("X-Hub-Signature-256", ""), f"sha256={digest}"):
        abort(401)
    payload = request.get_json()
    is_new_comment = request.headers["X-GitHub-Event"] == "issue_comment" and payload["action"] == "created"
    if is_new_comment and (command := re.match(r"@bot run ci \[(.+)\]", payload["comment"]["body"])):
        queue.enqueue(rerun, payload, command[1])
    return "", 202


def rerun(payload, name):
    login = Auth.AppAuth(os.environ["RUNCI_APP_ID"], os.environ["RUNCI_APP_KEY"])
    github = Github(
        auth=login.get_installation_auth(payload["installation"]["id"]), base_url=os.environ["RUNCI_GITHUB_URL"]
    )
    repo = github.get_repo(payload["repository"]["full_name"])
    pull = repo.get_pull(payload["issue"]["number"])
    asker = payload["comment"]["user"]["login"]
    if asker != pull.user.login and repo.get_collaborator_permission(asker) not in ("write", "admin"):
        return
    jobs = {job.name: (run, job) for run in repo.get_workflow_runs(head_sha=pull.head.sha) for job in run.jobs()}
    run, job = jobs[name]
    github.requester.requestJsonAndCheck("POST", f"{job.url}/rerun")  # PyGithub has no method for one job
    reply = pull.create_issue_comment(f"Started {name}.")
    while True:  # rq's default timeout ends it
        time.sleep(float(os.environ["RUNCI_POLL_SECONDS"]))
        job = next(job for job in run.jobs() if job.name == name)
        if job.status == "completed":
            reply.edit(f"{name} {'passed' if job.conclusion == 'success' else 'failed'}.")
            return
