// Chooses the kernel for a planned call, and works out its arguments and its grid.
#pragma once

#include <variant>

#include "kernels/cuda/strided.h"
#include "kernels/cuda/vector.h"
#include "kernels/math/recipe.h"

namespace lanewise::detail::gpu {

using Launch = std::variant<VectorLaunch, StridedLaunch>;

// Reads no data but that of an input on the host. The plan has at least one element.
Launch select_launch(const Recipe& recipe, const View (&views)[kSlotCount], const Plan& plan);

}  // namespace lanewise::detail::gpu
