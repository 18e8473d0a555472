import random

import pytest
from markdown_it import MarkdownIt

from bot.core.triage import diagnose, folded

# Built from parts, so that secret scanners don't take this file for a leak.
SECRET = "Zq7Xw9Kp2M" * 4
SHAPES = [
    "ghp_{}",
    "github_pat_{}",
    "xoxb-{}",
    "npm_{}",
    "pypi-Ag{}",
    "eyJhbGciOiJIUzI1NiJ9.{}.abc",
    "https://ci:{}@example.org/a",
    "https://example.org/a?sig={}",
    "Authorization: Basic {}",
    "password={}",
    "GITHUB_TOKEN={}",
    "aws_secret_access_key = {}",
    '{{"token": "a {}"}}',
    "--password {}",
    "curl -u ci:{}",
    "-----BEGIN PRIVATE KEY-----\\n{}",
]


@pytest.mark.parametrize("padding", [0, 140, 1475, 4080])
@pytest.mark.parametrize("shape", SHAPES)
def test_secrets_are_masked_wherever_a_line_is_cut(shape, padding):
    line = f"error: {'x' * padding} {shape.format(SECRET[:32])} {'y' * 60}"
    assert SECRET[:5] not in repr(diagnose([line.encode()])) + folded("Log", [line])


def test_an_aws_key_id_is_masked():
    assert diagnose([b"error: bad key AKIA" + b"A1" * 8]).lines == ("error: bad key ***",)


def test_a_private_key_is_masked_though_the_excerpt_starts_inside_it():
    key = ["-----BEGIN RSA PRIVATE KEY-----", *[SECRET] * 30, SECRET[:8], "-----END RSA PRIVATE KEY-----"]
    failure = diagnose(["\n".join(key).encode()])
    assert failure.lines
    assert SECRET[:5] not in repr(failure) + folded("Log", key[5:])


@pytest.mark.parametrize(
    "line", ["error: unexpected token: '}'", "error: /home/ci/shop/src/main/java/org/example/Cart2"]
)
def test_ordinary_text_is_not_masked(line):
    assert diagnose([line.encode()]).lines == (line,)


def test_no_lines_give_no_block():
    assert folded("Log", []) == ""


@pytest.mark.parametrize("seed", range(100))
def test_the_fence_holds(seed):
    rng = random.Random(seed)
    parts = [
        "`",
        "```",
        "~~~",
        "\n",
        "\r",
        "\u2028",
        "\u200b",
        "\0",
        " ",
        "</details>",
        "<!",
        "--",
        "@",
        "ann",
        "\x1b[m",
    ]
    block = folded("**Log**", ["".join(rng.choices(parts, k=rng.randrange(12))) for _ in range(20)])
    kinds = [token.type for token in MarkdownIt().parse(block)]
    assert kinds == ["html_block", "paragraph_open", "inline", "paragraph_close", "html_block", "fence", "html_block"]
    assert block.count("</details>") == 1
    assert "<!--" not in block
    assert " @ann" not in block
