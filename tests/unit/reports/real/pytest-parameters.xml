<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="2" skipped="0" tests="2" time="0.055" timestamp="2026-12-31T06:18:06.315147+00:00" hostname="ci"><testcase classname="x.test_odd" name="test_p[a::b]" time="0.001"><failure message="AssertionError: assert 'a::b' == 0">v = 'a::b'

    @pytest.mark.parametrize("v", ["a::b", "a - b"])
&gt;   def test_p(v): assert v == 0
                   ^^^^^^^^^^^^^
E   AssertionError: assert 'a::b' == 0

x/test_odd.py:3: AssertionError</failure></testcase><testcase classname="x.test_odd" name="test_p[a - b]" time="0.001"><failure message="AssertionError: assert 'a - b' == 0">v = 'a - b'

    @pytest.mark.parametrize("v", ["a::b", "a - b"])
&gt;   def test_p(v): assert v == 0
                   ^^^^^^^^^^^^^
E   AssertionError: assert 'a - b' == 0

x/test_odd.py:3: AssertionError</failure></testcase></testsuite></testsuites>