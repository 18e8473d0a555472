<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="1" skipped="0" tests="1" time="0.058" timestamp="2026-12-31T06:09:48.506723+00:00" hostname="ci"><testcase classname="tests.test_s" name="test_bad" time="0.001"><failure message="assert (1 + 1) == 3">&gt;   def test_bad(): assert 1 + 1 == 3
                    ^^^^^^^^^^^^^^^^^
E   assert (1 + 1) == 3

sub/tests/test_s.py:1: AssertionError</failure></testcase></testsuite></testsuites>