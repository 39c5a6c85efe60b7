"""The rewriting as a pass of ExecuTorch's. Unlike its neighbours, this imports `executorch`."""

from executorch.exir.pass_base import ExportedProgramPassBase, ExportedProgramPassResult
from torch.export import ExportedProgram

from lanewise._fusion.exported import copy_of
from lanewise.export._numbers import fold_casts_of_numbers, keep_negative_zeros
from lanewise.export._rewriting import rewrite_edge_ops


class LanewisePass(ExportedProgramPassBase):  # type: ignore[misc]
    def __init__(self, fuse: bool) -> None:
        self.fuse = fuse

    def call(self, exported_program: ExportedProgram) -> ExportedProgramPassResult:
        program = copy_of(exported_program)
        fold_casts_of_numbers(program)
        rewrite_edge_ops(program.graph_module, self.fuse)
        keep_negative_zeros(program)
        return ExportedProgramPassResult(program, True)
