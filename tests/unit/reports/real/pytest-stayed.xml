<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="1" skipped="0" tests="1" time="0.083" timestamp="2026-12-31T05:40:07.296072+00:00" hostname="ci"><testcase classname="tests.test_cart" name="test_flaky" time="0.001"><failure message="TimeoutError: no answer after 30 s">def test_flaky():
        tries.append(1)
        if len(tries) &lt; 2:
&gt;           raise TimeoutError("no answer after 30 s")
E           TimeoutError: no answer after 30 s

tests/test_cart.py:37: TimeoutError</failure></testcase></testsuite></testsuites>