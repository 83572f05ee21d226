"""A sieve drops no rule that matches, and most that do not."""

import pytest

from acldiag.knowledge import load
from acldiag.knowledge.sieve import LONG_TEXT, Sieve

GRAMMAR = load().grammar
RULES = [*GRAMMAR.facts, *GRAMMAR.asides.values(), *GRAMMAR.frames.values(), *GRAMMAR.reasons]


@pytest.mark.parametrize("before", ["", "损失 " * LONG_TEXT + "\n"], ids=["short", "long"])
def test_each_example_passes_to_its_rule(before):
    sieve, passed = Sieve(RULES), []
    for rule in RULES:
        for example in rule.examples:
            text = example if isinstance(example, str) else example["line"]
            found = sieve.rules_for((before + text).lower())
            assert any(each is rule for each in found), text
            passed.append(len(found))
    assert sum(passed) / len(passed) < len(RULES) / 10


def test_rules_keep_their_order():
    everything = " ".join(clue for rule in RULES for template in rule.templates for clue in template.clues())
    assert list(map(id, Sieve(RULES).rules_for(everything))) == list(map(id, RULES))
