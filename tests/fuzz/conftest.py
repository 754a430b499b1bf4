"""Seeded damage to good input. For a long search: pytest tests/fuzz --hypothesis-profile long."""

import re

import pytest
from hypothesis import strategies as st

ODD = [
    *("", " ", "0", "-1", "-0.0", "1e999", "1e-999", "1e308", "5e-324", "NaN", "Infinity", "0x"),
    *("9" * 20, "9" * 400, "9" * 5000, "18446744073709551615", "9223372036854775808", "1,5", "٣"),
    *("null", "true", "[]", "{}", '"', "'", "\\", "\n", "\r", "\t", ",", ";", "=", "\0", "é", "²"),
    *("[" * 2000, "\\ud800", "\\u0000", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"),
]


@st.composite
def _damaged(draw, text):
    tokens = re.findall(r"[\w.:+/-]+|.", text, re.DOTALL)
    words = [at for at, token in enumerate(tokens) if token[0].isalnum()]
    # One stream of dice, as Hypothesis would choose the first tokens far too often.
    dice = draw(st.randoms(use_true_random=True))
    for _ in range(dice.choice((1, 1, 2, 3))):
        at = dice.choice(words) if dice.random() < 0.8 else dice.randrange(len(tokens))
        tokens[at] = dice.choice(ODD if dice.random() < 0.75 else tokens)
    whole = "".join(tokens)
    return whole[: dice.randrange(len(whole) + 1)] if dice.random() < 0.05 else whole


@pytest.fixture(scope="session")
def damaged():
    """A strategy for a text with up to three of its words or marks replaced."""
    return _damaged
