<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="13" failures="9" errors="0" time="2.646535">
	<testsuite tests="11" failures="7" time="0.004000" name="example.com/shop/cart" timestamp="2026-12-31T05:40:40Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/shop/cart" name="TestAdds" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestAdds&#xA;    cart_test.go:4: got 3, want 4&#xA;--- FAIL: TestAdds (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestCode/lower_case" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestCode/lower_case&#xA;    cart_test.go:7: unknown code&#xA;    --- FAIL: TestCode/lower_case (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestCode" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestCode&#xA;--- FAIL: TestCode (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestFlaky" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestFlaky&#xA;    cart_test.go:10: no answer after 30 s&#xA;--- FAIL: TestFlaky (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestAdds" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestAdds&#xA;    cart_test.go:4: got 3, want 4&#xA;--- FAIL: TestAdds (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestCode/lower_case" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestCode/lower_case&#xA;    cart_test.go:7: unknown code&#xA;    --- FAIL: TestCode/lower_case (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestCode" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestCode&#xA;--- FAIL: TestCode (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestRefund" time="0.000000">
			<skipped message="=== RUN   TestRefund&#xA;    cart_test.go:12: not yet&#xA;--- SKIP: TestRefund (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="example.com/shop/cart" name="TestEmpty" time="0.000000"></testcase>
		<testcase classname="example.com/shop/cart" name="TestCode/ok" time="0.000000"></testcase>
		<testcase classname="example.com/shop/cart" name="TestFlaky" time="0.000000"></testcase>
	</testsuite>
	<testsuite tests="2" failures="2" time="0.003000" name="example.com/shop/stock" timestamp="2026-12-31T05:40:40Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/shop/stock" name="TestAdds" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestAdds&#xA;    stock_test.go:3: the shelf is empty&#xA;--- FAIL: TestAdds (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/shop/stock" name="TestAdds" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestAdds&#xA;    stock_test.go:3: the shelf is empty&#xA;--- FAIL: TestAdds (0.00s)&#xA;</failure>
		</testcase>
	</testsuite>
</testsuites>