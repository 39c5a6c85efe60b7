// The public entry points for any number of operands, as the C++ and the C API share them.
#pragma once

#include "ops/promotion.h"

namespace lanewise::detail {

Status apply_to(Op op, const Operands& operands, const MutableView& out, const Options& options,
                const Context& context);

// The same, for a call that the fast path has left.
Status apply_in_general(Op op, const Operands& operands, const MutableView& out,
                        const Options& options, const Context& context);

Status result_type_of(Op op, const Operands& operands, const Options& options, DType& result);

Status prepare_op(Op op, const Operands& operands, const MutableView* outputs, int output_count,
                  const Memory& storage, const Options& options, const Plan*& result);

}  // namespace lanewise::detail
