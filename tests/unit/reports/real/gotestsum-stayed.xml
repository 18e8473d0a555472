<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="1" failures="1" errors="0" time="0.286123">
	<testsuite tests="1" failures="1" time="0.004000" name="example.com/shop/cart" timestamp="2026-12-31T05:40:42Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/shop/cart" name="TestFlaky" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestFlaky&#xA;    cart_test.go:10: no answer after 30 s&#xA;--- FAIL: TestFlaky (0.00s)&#xA;</failure>
		</testcase>
	</testsuite>
</testsuites>