import pytest

from bot.core.template import check

TEMPLATE = {"PR types": ("New features", "Bug fixes", "Docs, site"), "Describe": ()}
WRONG = '"PR types" must be one of: New features, Bug fixes, Docs, site'


@pytest.mark.parametrize(
    ("types", "problem"),
    [
        ("Bug fixes", ""),
        ("<!-- One of [ New features | Bug fixes ] -->\r\n  bug FIXES \r\n", ""),
        ("Bug fixes, New features", ""),
        ("- Bug fixes\n* `New features`", ""),
        ("- [x] Bug fixes\n- [ ] Something else", ""),
        ("Docs, site", ""),
        ("<!-- Bug fixes\n-->", '"PR types" is empty'),
        ("- [ ] Bug fixes", '"PR types" is empty'),
        ("### A subheading", '"PR types" is empty'),
        ("Bug", WRONG),
        ("Bug fixes, Rewrites", WRONG),
    ],
)
def test_values(types, problem):
    status = check(f"## pr types:\r\n{types}\n\n## **Describe** <!-- briefly -->\n### Why\nBecause", TEMPLATE)
    assert status.state == ("failure" if problem else "success")
    assert not problem or status.description == problem


@pytest.mark.parametrize("body", ["", "```\n## Describe\ntext\n```", "<!--\n## Describe\ntext\n-->", "[" * 65_536])
def test_what_is_no_heading(body):
    assert check(body, TEMPLATE).description == '"PR types" is missing; "Describe" is missing'


def test_the_next_section_is_not_content():
    assert check("## Describe\n\n## Notes\nSomething", {"Describe": ()}).description == '"Describe" is empty'
