#include "kernels/core/plan.h"

#include <cstdlib>

namespace lanewise::detail {
namespace {

// The first tensor that tells two dimensions apart decides, and stretched means outermost.
bool goes_inside(const Dim& a, const Dim& b) {
  for (int slot = 0; slot < kSlotCount; ++slot) {
    const auto first = static_cast<size_t>(std::abs(a.stride[slot])) - 1;
    const auto second = static_cast<size_t>(std::abs(b.stride[slot])) - 1;
    if (first != second) return first < second;
  }
  return false;
}

void insert_in_order(const Dim& dim, Plan& plan) {
  int at = plan.rank++;
  for (; at > 0 && goes_inside(dim, plan.dims[at - 1]); --at) plan.dims[at] = plan.dims[at - 1];
  plan.dims[at] = dim;
}

bool continues(const Dim& inner, const Dim& outer) {
  for (int slot = 0; slot < kSlotCount; ++slot) {
    if (outer.stride[slot] != inner.stride[slot] * inner.size) return false;
  }
  return true;
}

void merge_contiguous(Plan& plan) {
  int kept = smaller(plan.rank, 1);
  for (int d = 1; d < plan.rank; ++d) {
    if (continues(plan.dims[kept - 1], plan.dims[d])) {
      plan.dims[kept - 1].size *= plan.dims[d].size;
    } else {
      plan.dims[kept++] = plan.dims[d];
    }
  }
  plan.rank = kept;
}

}  // namespace

Status check_broadcast(Shape self, Shape other) {
  const int rank = larger(self.rank, other.rank);
  Index count = 1;
  bool overflows = false;
  for (int back = 0; back < rank; ++back) {
    const int64_t first = size_from_back(self, back);
    const int64_t second = size_from_back(other, back);
    if (first != second && first != 1 && second != 1) {
      return Status(Code::shape_mismatch, "self ", self, " and other ", other,
                    " do not broadcast: sizes ", first, " and ", second, " differ at dimension ",
                    rank - 1 - back);
    }
    overflows |= __builtin_mul_overflow(count, broadcast_size(self, other, back), &count);
  }
  if (overflows && !is_empty(self) && !is_empty(other)) {
    return Status(Code::limit_exceeded, "the element count overflows when self ", self,
                  " and other ", other, " are broadcast");
  }
  return {};
}

Status make_plan(const View (&views)[kSlotCount], Plan& plan) {
  const Shape left = views[kLeft].shape;
  const Shape right = views[kRight].shape;
  plan.rank = 0;
  plan.count = is_empty(left) || is_empty(right) ? 0 : 1;
  if (plan.count == 0) return {};

  int64_t row_major[kSlotCount] = {1, 1, 1};
  for (int back = 0; back < larger(left.rank, right.rank); ++back) {
    Dim dim{static_cast<Index>(broadcast_size(left, right, back)), {}};
    bool moves = false;
    for (int slot = 0; slot < kSlotCount; ++slot) {
      const View& view = views[slot];
      if (size_from_back(view.shape, back) == 1) continue;
      const int64_t stride =
          view.strides ? view.strides[view.shape.rank - 1 - back] : row_major[slot];
      dim.stride[slot] = static_cast<Index>(stride) * size_of(view.dtype);
      row_major[slot] *= dim.size;
      moves |= stride != 0;
    }
    if (!moves && size_from_back(views[kOut].shape, back) == 1) continue;
    plan.count *= dim.size;
    insert_in_order(dim, plan);
  }
  merge_contiguous(plan);
  if (plan.rank > kMaxRank) {
    return Status(Code::limit_exceeded, plan.rank, " dimensions remain after merging, past the ",
                  "limit of ", kMaxRank, ", for self ", left, " and other ", right);
  }
  return {};
}

}  // namespace lanewise::detail
