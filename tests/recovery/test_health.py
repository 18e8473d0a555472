from tests.processes import runci, wait_for
from tests.recovery.live import dashboard, metric


def health(folder, **variables):
    with runci("health", folder, **variables) as check:
        return check.wait(), check.output()


def test_health_needs_redis_and_a_live_worker(tmp_path, new_world):
    status, output = health(tmp_path)
    assert status == 1 and "is not answering" in output

    url = new_world().settings.redis_url.get_secret_value()
    assert health(tmp_path, REDIS_URL=url) == (1, "Error: Redis answers, but no worker is alive.\n")

    with runci("worker", tmp_path, REDIS_URL=url):
        wait_for(lambda: health(tmp_path, REDIS_URL=url) == (0, "Redis answers. Live workers: 1\n"), "a live worker")


def test_health_finds_the_private_redis_of_serve(tmp_path):
    with runci("serve", tmp_path) as serve:
        serve.wait_until_ready()
        assert health(tmp_path)[0] == 0


def test_idle_workers_find_out_that_the_token_is_revoked(start):
    serve = start("serve", "", RUNCI_GITHUB_TOKEN="hunter2")
    serve.wait_until_ready()
    wait_for(lambda: serve.events("service is down"), "two probes", seconds=60)
    assert metric(serve, 'runci_check_failing{check="github_credentials"}') == 1
    assert "GitHub rejects the credentials of the token" in dashboard(serve)
    assert "hunter2" not in dashboard(serve) + serve.output()
