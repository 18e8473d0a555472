"""Which changed files may hold a failed test."""

import pytest

from bot.core.triage.failure import Fault
from bot.core.triage.locations import changed_file_of
from tests.unit.triage.test_excerpts import log, read

UNRELATED = ["README.md", "tests/README.md", "docs/testing.rst", "src/a.py", "src/cart.js", "cart.go", "src/Cart.java"]


def check(fault, holding, others):
    assert [name for name in holding.split() if changed_file_of(fault, [*UNRELATED, name]) != name] == []
    assert changed_file_of(fault, [*UNRELATED, *others.split()]) == ""


@pytest.mark.parametrize(
    ("title", "line", "holding", "others"),
    [
        ("tests/test_a.py::test_a", "src/a.py:3: in a", "tests/test_a.py api/tests/test_a.py", "tests/test_b.py"),
        ("api/tests/test_a.py::T::test_a[src/a.py]", "", "tests/test_a.py", "web/tests/test_a.py"),
        ("test_a.py::test_a", "", "deep/tests/test_a.py", "tests/my_test_a.py"),
        ("v1/2/test_a.py::test_a", "", "v1.2/test_a.py", ""),
        ("test_x (shop.tests.T.test_x)", "", "app/shop/tests.py shop/tests/__init__.py", "shop/__init__.py b/tests.py"),
        ("shop.CartTest$Empty.adds", "at Cart.java:3", "src/test/shop/CartTest.java", "src/test/TillTest.java"),
        ("adds(shop.Checks)", "", "src/it/shop/Checks.java", ""),
        ("CartTest > adds", "", "src/test/CartTest.kt src/test/ShopTests.kt", "src/test/TillTest.java"),
        ("CartTest#test_adds", "", "test/cart_test.rb test/models_test.rb", "lib/cart.rb"),
        ("TestA/b (example.org/shop/cart)", "util_test.go:3: no", "cart/a_test.go", "till/a_test.go cart/a.go"),
        ("TestA (example.org/shop)", "--- FAIL: TestA", "backend/a_test.go", "tests/test_a.py"),
        ("cart::tests::adds", "panicked at src/till.rs:3", "src/cart.rs src/cart/mod.rs src/lib.rs", "src/till.rs"),
        ("adds", "---- adds stdout ----", "tests/cart.rs", "src/till.rs tests/test_a.py"),
        ("src/cart.rs - add", "", "src/cart.rs", "src/till.rs"),
        ("loads cart.js (web/a.test.js)", "", "web/a.test.js web/a.test.ts", "web/b.test.js"),
        ("adds (__tests__/till.js)", "", "web/__tests__/till.js", "web/till.js"),
        ("[chromium] › pay.spec.ts › pays", "", "e2e/pay.spec.ts", "e2e/cart.spec.ts"),
        ("Cart.Adds", "../cart_test.cc:3: Failure", "shop/cart_test.cc", "shop/till_test.cc shop/cart.cc"),
        ("Cart adds", "at add (src/cart.js:3:1)", "test/cart.js web/a.spec.ts", "tests/test_a.py"),
        ("Cart adds", "", "spec/cart_spec.rb test/cart.js t/cart.t", "lib/cart.rb src/lib.rs"),
    ],
)
def test_by_its_title_and_lines(title, line, holding, others):
    check(Fault("", title, is_test=True, lines=(line,) * bool(line)), holding, others)


@pytest.mark.parametrize(
    ("name", "holding", "others"),
    [
        ("unittest", "tests/test_u.py", "tests/test_v.py"),
        ("go-test", "a_test.go", "a.go"),
        ("cargo-test", "src/lib.rs", "Cargo.toml"),
        ("jest", "web/cart.test.js", "web/till.test.js"),
        ("maven-test", "src/test/java/CartTest.java", "src/test/java/TillTest.java"),
        ("small/mocha", "test/cart.test.js", "lib/cart.js"),
        ("small/rspec", "spec/cart_spec.rb", "lib/cart.rb"),
        ("small/phpunit", "tests/CartTest.php", "tests/TillTest.php src/Cart.php"),
        ("ctest", "tests/cart.cpp", "src/cart.cpp"),
    ],
)
def test_in_a_real_log(name, holding, others):
    check(read(log(name)).faults[0], holding, others)
