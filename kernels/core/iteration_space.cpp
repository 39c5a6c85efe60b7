#include "kernels/core/iteration_space.h"

#include <cstdlib>

namespace lanewise::detail {
namespace {

// The first tensor that tells two dimensions apart decides, and stretched means outermost.
template <int kTensors>
bool goes_inside(const DimOf<kTensors>& a, const DimOf<kTensors>& b) {
  for (int slot = 0; slot < kTensors; ++slot) {
    const auto first = static_cast<size_t>(std::abs(a.stride[slot])) - 1;
    const auto second = static_cast<size_t>(std::abs(b.stride[slot])) - 1;
    if (first != second) return first < second;
  }
  return false;
}

// In a reduction only a tensor that moves along both has a say, and the small output has the last.
template <int kTensors>
bool goes_inside_reducing(const DimOf<kTensors>& a, const DimOf<kTensors>& b) {
  for (int next = 1; next <= kTensors; ++next) {
    const Index first = std::abs(a.stride[next % kTensors]);
    const Index second = std::abs(b.stride[next % kTensors]);
    if (first != 0 && second != 0 && first != second) return first < second;
  }
  return false;
}

template <int kTensors>
void insert_in_order(const DimOf<kTensors>& dim, Visit visit, IterationSpaceOf<kTensors>& space) {
  const bool is_reducing = !kIsCompact && kTensors == kFusedSlots && visit == Visit::reducing;
  int at = space.rank++;
  for (; at > 0 && (is_reducing ? goes_inside_reducing(dim, space.dims[at - 1])
                                : goes_inside(dim, space.dims[at - 1]));
       --at)
    space.dims[at] = space.dims[at - 1];
  space.dims[at] = dim;
}

template <int kTensors>
bool continues(const DimOf<kTensors>& inner, const DimOf<kTensors>& outer) {
  for (int slot = 0; slot < kTensors; ++slot) {
    if (outer.stride[slot] != inner.stride[slot] * inner.size) return false;
  }
  return true;
}

template <int kTensors>
void merge_contiguous(IterationSpaceOf<kTensors>& space) {
  int kept = smaller(space.rank, 1);
  for (int d = 1; d < space.rank; ++d) {
    if (continues(space.dims[kept - 1], space.dims[d])) {
      space.dims[kept - 1].size *= space.dims[d].size;
    } else {
      space.dims[kept++] = space.dims[d];
    }
  }
  space.rank = kept;
}

// The commonest call: each tensor is 0-dim, or row-major in the one shape that the others have.
template <int kTensors>
bool is_one_row(const View (&views)[kTensors], IterationSpaceOf<kTensors>& space) {
  const Shape* shape = nullptr;
  DimOf<kTensors> row{1, {}};
  for (int slot = 0; slot < kTensors; ++slot) {
    const View& view = views[slot];
    if (view.shape.rank == 0) continue;
    if (shape != nullptr && view.shape != *shape) return false;
    shape = &view.shape;
    row.size = 1;
    for (int d = shape->rank - 1; d >= 0; --d) {
      const int64_t size = shape->sizes[d];
      if (view.strides != nullptr && size != 1 && view.strides[d] != row.size) return false;
      row.size *= static_cast<Index>(size);
    }
    row.stride[slot] = size_of(view.dtype);
  }
  space.count = row.size;
  space.rank = row.size > 1 ? 1 : 0;
  space.dims[0] = row;
  return true;
}

}  // namespace

template <int kTensors>
bool make_space(const ViewsOf<kTensors>& views, const Broadcast& whole, Visit visit,
                IterationSpaceOf<kTensors>& space, Status& status) {
  const Shape out = views[kOut].shape;
  space.rank = 0;
  space.count = whole.is_empty() ? 0 : 1;
  const bool numbers = !kIsCompact && visit == Visit::numbered;
  if (space.count == 0) return true;
  if (!kIsCompact && is_one_row(views, space)) {
    if (numbers) space.dims[0].stride[kThird] = 1;
    return true;
  }

  Index row_major[kTensors];
  for (Index& stride : row_major) stride = 1;
  for (int back = 0, rank = whole.rank(); back < rank; ++back) {
    DimOf<kTensors> dim{static_cast<Index>(whole.size(back)), {}};
    if (dim.size == 1) continue;
    bool moves = false;
    for (int slot = 0; slot < kTensors; ++slot) {
      const View& view = views[slot];
      if (size_from_back(view.shape, back) == 1) continue;
      const Index stride = view.strides
                               ? static_cast<Index>(view.strides[view.shape.rank - 1 - back])
                               : row_major[slot];
      dim.stride[slot] = stride * size_of(view.dtype);
      row_major[slot] *= dim.size;
      moves |= stride != 0;
    }
    if (!moves && out.rank == 0 && visit == Visit::distinct) continue;
    if (numbers) dim.stride[kThird] = space.count;
    space.count *= dim.size;
    if (space.rank == space.kCapacity) merge_contiguous(space);
    if (space.rank == space.kCapacity) break;
    if (visit == Visit::row_major) {
      space.dims[space.rank++] = dim;
    } else {
      insert_in_order(dim, visit, space);
    }
  }
  merge_contiguous(space);
  return space.rank <= kMaxRank ||
         fail(status, Code::limit_exceeded,
              "% dimensions remain after merging, past the limit of %, in shape %", space.rank,
              kMaxRank, out.rank > 0 ? out : whole.shapes[0]);
}

template bool make_space(const Views&, const Broadcast&, Visit, IterationSpace&, Status&);
template bool make_space(const FusedViews&, const Broadcast&, Visit, FusedSpace&, Status&);

Index group_reduced_dimensions(FusedSpace& space, bool inside) {
  Index count = 1;
  for (int d = 0, inner = 0; d < space.rank; ++d) {
    const auto dim = space.dims[d];
    if (dim.stride[kOut] == 0) count *= dim.size;
    if ((dim.stride[kOut] == 0) != inside) continue;
    for (int at = d; at > inner; --at) space.dims[at] = space.dims[at - 1];
    space.dims[inner++] = dim;
  }
  return count;
}

bool Broadcast::check(const char* const* names, Status& status) const {
  Index count = 1;
  bool overflows = false;
  for (int back = 0, all = rank(); back < all; ++back) {
    int leader = 0;
    int64_t first = 1;
    for (int i = 0; i < 3; ++i) {
      const int64_t own = size_from_back(shapes[i], back);
      if (own == 1 || own == first) continue;
      if (first != 1) {
        return fail(status, Code::shape_mismatch,
                    "% % and % % do not broadcast: sizes % and % differ at dimension %",
                    names[leader], shapes[leader], names[i], shapes[i], first, own, all - 1 - back);
      }
      leader = i;
      first = own;
    }
    const auto size = static_cast<Index>(first);
    overflows |= size != first || __builtin_mul_overflow(count, size, &count);
  }
  if (!overflows || is_empty()) return true;
  const int last = shapes[2].rank > 0 ? 2 : 1;
  return fail(status, Code::limit_exceeded,
              "the element count overflows when % % % % % are broadcast", names[0], shapes[0],
              last == 2 ? "through" : "and", names[last], shapes[last]);
}

}  // namespace lanewise::detail
