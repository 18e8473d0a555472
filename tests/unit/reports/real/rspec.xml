<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="rspec" tests="2" skipped="0" failures="2" errors="0" time="0.091662" timestamp="2026-12-31T06:10:44+00:00" hostname="ci">
<properties>
<property name="seed" value="13174"/>
</properties>
<testcase classname="spec.cart_spec" name="Cart adds" file="./spec/cart_spec.rb" time="0.064384"><failure message="
expected: 2
     got: 1

(compared using ==)
" type="RSpec::Expectations::ExpectationNotMetError">Failure/Error: it(&quot;adds&quot;) { expect(1).to eq 2 }

  expected: 2
       got: 1

  (compared using ==)
./spec/cart_spec.rb:2:in `block (2 levels) in &lt;top (required)&gt;&apos;</failure></testcase>
<testcase classname="spec.cart_spec" name="Cart when empty adds" file="./spec/cart_spec.rb" time="0.017830"><failure message="boo" type="RuntimeError">Failure/Error: context(&quot;when empty&quot;) { it(&quot;adds&quot;) { raise &quot;boo&quot; } }

RuntimeError:
  boo
./spec/cart_spec.rb:3:in `block (3 levels) in &lt;top (required)&gt;&apos;</failure></testcase>
</testsuite>
