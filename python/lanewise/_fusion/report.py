"""What was fused in a graph, or in one call of a function."""

from collections import defaultdict
from dataclasses import dataclass


@dataclass(frozen=True)
class FusedChain:
    node: str  # Empty in a call.
    ops: tuple[str, ...]
    program: str
    ended_by: str = ""


@dataclass(frozen=True)
class FusionReport:
    chains: tuple[FusedChain, ...]
    ops_before: int
    ops_after: int

    def __str__(self) -> str:
        alike = defaultdict(list)
        for chain in self.chains:
            alike[chain.ops, "" if chain.node else chain.ended_by].append(chain.node)
        count = f"{len(self.chains)} chain{'s' * (len(self.chains) != 1)}"
        lines = [f"fused {count}: {self.ops_before} ops before, {self.ops_after} after"]
        for (ops, ended_by), names in alike.items():
            places = ", ".join(names[:3] + ["..."] * (len(names) > 3))
            remark = f"ended by {ended_by}" if ended_by else f"at {places}"
            lines.append(f"  {len(names)} x {' '.join(ops)} ({remark})")
        return "\n".join(lines)
