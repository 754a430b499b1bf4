"""What about a host makes its numbers noisy or misleading, by the rules in advice/warnings.toml."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from sgxbench.host.environment import UNKNOWN
from sgxbench.small_files import _own_data

_RULES = _own_data("host/advice/warnings.toml")
PLACEHOLDER_MICROCODE = frozenset(_RULES["placeholder"]["when"]["microcode"])


def warnings_for(environment: Mapping[str, str]) -> tuple[str, ...]:
    """Each warning gives the value seen, why it matters, and the next step."""
    rules = (rule for rule in _RULES.values() if _applies(rule, environment))
    return tuple(rule["text"].format_map(environment) for rule in rules)


def _applies(rule: Mapping[str, Any], environment: Mapping[str, str]) -> bool:
    when, unless = rule.get("when", {}), rule.get("unless", {})
    return all(environment.get(fact, UNKNOWN) not in unless[fact] for fact in unless) and all(
        any(fnmatchcase(environment.get(fact, ""), each) for each in when[fact]) for fact in when
    )
