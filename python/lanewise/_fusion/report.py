"""What the pass did to a graph."""

from collections import defaultdict
from dataclasses import dataclass


@dataclass(frozen=True)
class FusedChain:
    node: str
    ops: tuple[str, ...]
    program: str


@dataclass(frozen=True)
class FusionReport:
    chains: tuple[FusedChain, ...]
    ops_before: int
    ops_after: int

    def __str__(self) -> str:
        alike = defaultdict(list)
        for chain in self.chains:
            alike[chain.ops].append(chain.node)
        count = f"{len(self.chains)} chain{'s' * (len(self.chains) != 1)}"
        lines = [f"fused {count}: {self.ops_before} ops before, {self.ops_after} after"]
        for ops, names in alike.items():
            places = ", ".join(names[:3] + ["..."] * (len(names) > 3))
            lines.append(f"  {len(names)} x {' '.join(ops)} (at {places})")
        return "\n".join(lines)
