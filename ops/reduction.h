// What the reduction at the end of a program asks of dtypes and shapes. A set of dimensions has the
// bit d for dimension d of `whole`, the shape that the inputs broadcast to.
#pragma once

#include "kernels/device.h"

namespace lanewise::detail {

// By Reduction.
inline constexpr char kReductionNames[][5] = {"", "sum", "mean", "amax", "amin", "any", "all"};

constexpr const char* name_of_reduction(Reduction reduction) {
  return kReductionNames[static_cast<int>(reduction)];
}

// Sets the dtype of the result, if the reduction takes this operand.
[[nodiscard]] bool check_reduced_dtype(DType operand, Ending& ending, Status& status);

[[nodiscard]] bool check_reduced_dims(const Ending& ending, const Shape& whole, unsigned& reduced,
                                      Status& status);

Shape reduced_shape(const Shape& whole, unsigned reduced, bool keeps_dims,
                    int64_t (&sizes)[kMaxRank]);

// The output has that shape, and is stretched along the reduced dimensions.
[[nodiscard]] bool make_reducing_space(FusedViews& views, const Broadcast& whole, unsigned reduced,
                                       bool keeps_dims, FusedSpace& space, Status& status);

// Fills the output with what the reduction makes of no values.
[[nodiscard]] bool reduce_nothing(Reduction reduction, const View& out, const Device& device,
                                  Status& status);

}  // namespace lanewise::detail
