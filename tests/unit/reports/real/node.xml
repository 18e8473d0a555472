<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="cart" time="0.007886" disabled="0" errors="0" tests="2" failures="1" skipped="0" hostname="ci">
		<testcase name="adds" time="0.006199" classname="test" failure="1 == 2">
			<failure type="testCodeFailure" message="1 == 2">
Error [ERR_TEST_FAILURE]: 1 == 2
    at new Promise (&lt;anonymous>)
    at Array.map (&lt;anonymous>) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: 1 == 2
      at TestContext.&lt;anonymous> (/home/ci/shop/nt/a.test.js:2:44)
      at new Promise (&lt;anonymous>)
      at Array.map (&lt;anonymous>) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 1,
    expected: 2,
    operator: '=='
  }
}
			</failure>
		</testcase>
		<testcase name="ok" time="0.000171" classname="test"/>
	</testsuite>
	<testsuite name="till" time="0.000526" disabled="0" errors="0" tests="1" failures="1" skipped="0" hostname="ci">
		<testcase name="adds" time="0.000370" classname="test" failure="1 == 2">
			<failure type="testCodeFailure" message="1 == 2">
Error [ERR_TEST_FAILURE]: 1 == 2
    at new Promise (&lt;anonymous>)
    at Array.map (&lt;anonymous>) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: 1 == 2
      at TestContext.&lt;anonymous> (/home/ci/shop/nt/a.test.js:3:44)
      at new Promise (&lt;anonymous>)
      at Array.map (&lt;anonymous>) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 1,
    expected: 2,
    operator: '=='
  }
}
			</failure>
		</testcase>
	</testsuite>
	<testcase name="todo" time="0.000140" classname="test" failure="later">
		<skipped type="todo" message="true"/>
		<failure type="testCodeFailure" message="later">
[Error [ERR_TEST_FAILURE]: later] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: later
      at TestContext.&lt;anonymous> (/home/ci/shop/nt/a.test.js:4:36)
}
		</failure>
	</testcase>
	<!-- tests 4 -->
	<!-- suites 2 -->
	<!-- pass 1 -->
	<!-- fail 2 -->
	<!-- cancelled 0 -->
	<!-- skipped 0 -->
	<!-- todo 1 -->
	<!-- duration_ms 250.558813 -->
</testsuites>
