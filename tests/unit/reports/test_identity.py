"""A test has one identity however it is spelled, and no two tests share one."""

import pytest

from bot.core.triage import identity


@pytest.mark.parametrize(
    ("in_log", "in_report"),
    [
        ("tests/a.py::T::test_x", "tests.a.T.test_x"),
        ("tests/a.py::test_x[a/b.py::c]", "tests.a.test_x[a/b.py::c]"),
        ("tests/a.py", "tests.a"),
        ("test_x (tests.a.T)", "tests.a.T.test_x"),
        ("test_x (tests.a.T.test_x)", "tests.a.T.test_x"),
        ("adds(shop.CartTest)", "shop.CartTest.adds"),
        ("adds[1: a(b)](shop.CartTest)", "shop.CartTest.adds[1: a(b)]"),
        ("Shop/CartTest::testAdds with data set #1", "Shop.CartTest.testAdds with data set #1"),
        ("Shop::CartTest#test_adds", "Shop.CartTest.test_adds"),
        ("-[Shop.CartTests testAdds]", "Shop.CartTests.testAdds"),
    ],
)
def test_two_spellings_have_one_identity(in_log, in_report):
    assert identity.test_id(in_log) == identity.test_id(in_report)


def test_different_tests_keep_different_identities():
    titles = [
        *(f"tests/a.py::test_x[{case}]" for case in ("a", "A", "a.b", "a/b", "a::b", "a b", "a-b", "")),
        "tests/a.py::test_x",
        "tests/b.py::test_x",
        "tests/a.py::T::test_x",
        "shop.CartTest.adds(int)[1]",
        "shop.CartTest.adds(long)[1]",
        "adds[1](shop.CartTest)",
        "adds[2](shop.CartTest)",
        "TestAdd/a.b (example.com/shop)",
        "TestAdd/a/b (example.com/shop)",
        "TestAdd/a/b (example.com/shop/cart)",
        "cart › adds one (a.test.js)",
        "cart adds › one (a.test.js)",
        "cart › adds one (b.test.js)",
    ]
    assert len(set(map(identity.test_id, titles))) == len(titles)
