<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="0" skipped="0" tests="1" time="0.284" timestamp="2026-12-31T05:40:07.893862+00:00" hostname="ci"><testcase classname="" name="tests.test_stock" time="0.000"><error message="collection failure">ImportError while importing test module '/home/ci/shop/tests/test_stock.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/usr/local/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
tests/test_stock.py:1: in &lt;module&gt;
    import scales
E   ModuleNotFoundError: No module named 'scales'</error></testcase></testsuite></testsuites>