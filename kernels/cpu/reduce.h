// Runs a schedule that ends in a reduction: that of a program, or allclose, equal or dist.
//
// Note [The order of a reduction]
// The tiles that hold the values of some outputs follow each other, and make a block. A thread
// takes whole blocks, and keeps a total for each of their outputs. Where blocks are few and long,
// each is cut into shares, whose totals are joined afterwards. Where they decide the order of a
// float sum, tiles, blocks and shares depend only on the program and the layouts, and so not on the
// threads or the CPU path.
#pragma once

#include "kernels/cpu/executor.h"

namespace lanewise::detail {

Status reduce(const Schedule& schedule, const View* views, const Arenas& arenas);

}  // namespace lanewise::detail
