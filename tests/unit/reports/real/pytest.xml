<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="3" skipped="1" tests="10" time="0.129" timestamp="2026-12-31T05:40:06.668129+00:00" hostname="ci"><testcase classname="tests.test_cart" name="test_empty" time="0.001" /><testcase classname="tests.test_cart" name="test_empty_twice" time="0.001" /><testcase classname="tests.test_cart.TestTotal" name="test_adds" time="0.001" /><testcase classname="tests.test_cart.TestTotal" name="test_adds" time="0.001"><failure message="assert 3 == 4&#10; +  where 3 = sum([1, 2])">self = &lt;test_cart.TestTotal object at 0x7f31c139d310&gt;

    def test_adds(self):
&gt;       assert sum([1, 2]) == 4
E       assert 3 == 4
E        +  where 3 = sum([1, 2])

tests/test_cart.py:22: AssertionError</failure></testcase><testcase classname="tests.test_cart" name="test_code[a.b]" time="0.001" /><testcase classname="tests.test_cart" name="test_code[a.b]" time="0.001"><failure message="AssertionError: assert 'a.b' == 'ok'&#10;  &#10;  - ok&#10;  + a.b">code = 'a.b'

    @pytest.mark.parametrize("code", ["a.b", "A/b", "ok"])
    def test_code(code):
&gt;       assert code == "ok"
E       AssertionError: assert 'a.b' == 'ok'
E         
E         - ok
E         + a.b

tests/test_cart.py:27: AssertionError</failure></testcase><testcase classname="tests.test_cart" name="test_code[A/b]" time="0.001" /><testcase classname="tests.test_cart" name="test_code[A/b]" time="0.001"><failure message="AssertionError: assert 'A/b' == 'ok'&#10;  &#10;  - ok&#10;  + A/b">code = 'A/b'

    @pytest.mark.parametrize("code", ["a.b", "A/b", "ok"])
    def test_code(code):
&gt;       assert code == "ok"
E       AssertionError: assert 'A/b' == 'ok'
E         
E         - ok
E         + A/b

tests/test_cart.py:27: AssertionError</failure></testcase><testcase classname="tests.test_cart" name="test_code[ok]" time="0.001" /><testcase classname="tests.test_cart" name="test_closes" time="0.000" /><testcase classname="tests.test_cart" name="test_closes" time="0.001"><error message="failed on teardown with &quot;RuntimeError: the till is still open&quot;">@pytest.fixture
    def till():
        yield
&gt;       raise RuntimeError("the till is still open")
E       RuntimeError: the till is still open

tests/test_cart.py:9: RuntimeError</error></testcase><testcase classname="tests.test_cart" name="test_flaky" time="0.000" /><testcase classname="tests.test_cart" name="test_flaky" time="0.000" /><testcase classname="tests.test_cart" name="test_refund" time="0.000"><skipped type="pytest.skip" message="not yet">/home/ci/shop/tests/test_cart.py:40: not yet</skipped></testcase></testsuite></testsuites>