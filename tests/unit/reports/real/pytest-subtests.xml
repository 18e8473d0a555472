<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="5" skipped="0" tests="8" time="0.103" timestamp="2026-12-31T06:09:49.634555+00:00" hostname="ci"><testcase classname="x.test_sub.T" name="test_s" time="0.046"><failure message="AssertionError: 1 != 0">self = &lt;test_sub.T testMethod=test_s&gt;

    def test_s(self):
        for i in range(3):
&gt;           with self.subTest(i=i): self.assertEqual(i, 0)
                                    ^^^^^^^^^^^^^^^^^^^^^^
E           AssertionError: 1 != 0

x/test_sub.py:5: AssertionError</failure><failure message="AssertionError: 2 != 0">self = &lt;test_sub.T testMethod=test_s&gt;

    def test_s(self):
        for i in range(3):
&gt;           with self.subTest(i=i): self.assertEqual(i, 0)
                                    ^^^^^^^^^^^^^^^^^^^^^^
E           AssertionError: 2 != 0

x/test_sub.py:5: AssertionError</failure></testcase><testcase classname="x.test_sub" name="test_f" time="0.010"><failure message="assert 1 == 0">subtests = &lt;_pytest.subtests.Subtests object at 0x7f350fb3cc10&gt;

    def test_f(subtests):
        for i in range(3):
&gt;           with subtests.test("m", i=i): assert i == 0
                                          ^^^^^^^^^^^^^
E           assert 1 == 0

x/test_sub.py:8: AssertionError</failure><failure message="assert 2 == 0">subtests = &lt;_pytest.subtests.Subtests object at 0x7f350fb3cc10&gt;

    def test_f(subtests):
        for i in range(3):
&gt;           with subtests.test("m", i=i): assert i == 0
                                          ^^^^^^^^^^^^^
E           assert 2 == 0

x/test_sub.py:8: AssertionError</failure><failure message="contains 2 failed subtests">contains 2 failed subtests</failure></testcase></testsuite></testsuites>