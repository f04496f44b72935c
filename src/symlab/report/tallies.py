"""Counts verdicts. Those that could not go against a paper are counted apart from those that could."""

from collections import Counter
from typing import Any, NamedTuple

VERDICTS = ("consistent", "inconclusive", "inconsistent")


class Tally(NamedTuple):
    """The verdicts that are counted together."""

    heading: str
    claims: list[dict[str, Any]]

    def __str__(self) -> str:
        counts = Counter(claim["verdict"] for claim in self.claims)
        return f"{self.heading}: {', '.join(f'{counts[verdict]} {verdict}' for verdict in VERDICTS if counts[verdict])}"


def tallies(claims: list[dict[str, Any]], tests: str = "Verdicts") -> list[Tally]:
    """The tests of a paper, and then each sort of verdict that could not go against it."""
    headings = sorted({claim.get("counts_as", "") for claim in claims})
    return [Tally(each or tests, [x for x in claims if x.get("counts_as", "") == each]) for each in headings]
