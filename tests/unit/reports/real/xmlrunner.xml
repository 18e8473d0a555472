<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
	<testsuite name="x.test_u.T-20261231060959" tests="4" file="x/test_u.py" time="0.018" timestamp="2026-12-31T06:09:59" failures="3" errors="1" skipped="0">
		<testcase classname="x.test_u.T" name="test_a" time="0.014" timestamp="2026-12-31T06:09:59" file="x/test_u.py" line="3">
			<!--Adds up.-->
			<failure type="AssertionError" message="1 != 2"><![CDATA[Traceback (most recent call last):
  File "/home/ci/shop/x/test_u.py", line 5, in test_a
    self.assertEqual(1, 2)
AssertionError: 1 != 2
]]></failure>
		</testcase>
		<testcase classname="x.test_u.T" name="test_s (i=1)" time="0.000" timestamp="0001-01-01T00:00:00" file="x/test_u.py" line="7">
			<failure type="AssertionError" message="1 != 0"><![CDATA[Traceback (most recent call last):
  File "/home/ci/shop/x/test_u.py", line 9, in test_s
    with self.subTest(i=i): self.assertEqual(i, 0)
                            ^^^^^^^^^^^^^^^^^^^^^^
AssertionError: 1 != 0
]]></failure>
		</testcase>
		<testcase classname="x.test_u.T" name="test_s (i=2)" time="0.004" timestamp="2026-12-31T06:09:59" file="x/test_u.py" line="7">
			<failure type="AssertionError" message="2 != 0"><![CDATA[Traceback (most recent call last):
  File "/home/ci/shop/x/test_u.py", line 9, in test_s
    with self.subTest(i=i): self.assertEqual(i, 0)
                            ^^^^^^^^^^^^^^^^^^^^^^
AssertionError: 2 != 0
]]></failure>
		</testcase>
		<testcase classname="x.test_u.T" name="test_b" time="0.000" timestamp="2026-12-31T06:09:59" file="x/test_u.py" line="6">
			<error type="OSError" message="x"><![CDATA[Traceback (most recent call last):
  File "/home/ci/shop/x/test_u.py", line 6, in test_b
    def test_b(self): raise OSError("x")
                      ^^^^^^^^^^^^^^^^^^
OSError: x
]]></error>
		</testcase>
	</testsuite>
	<testsuite name="unittest.suite._ErrorHolder-20261231060959" tests="1" file="unittest/suite.py" time="0.000" timestamp="0001-01-01T00:00:00" failures="0" errors="1" skipped="0">
		<testcase classname="" name="setUpClass (x.test_u.U)" time="0.000" timestamp="0001-01-01T00:00:00" file="x/test_u.py" line="7">
			<error type="OSError" message="setup"><![CDATA[Traceback (most recent call last):
  File "/home/ci/shop/x/test_u.py", line 12, in setUpClass
    def setUpClass(c): raise OSError("setup")
                       ^^^^^^^^^^^^^^^^^^^^^^
OSError: setup
]]></error>
		</testcase>
	</testsuite>
</testsuites>
