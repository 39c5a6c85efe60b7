// The launches of a program that ends in a reduction.
//
// The values make a matrix, whose rows or else columns belong to the outputs. A slab is a range of
// it that fits in scratch memory. The outputs are taken in groups: for each of a group's slabs the
// fused kernel writes the values, and the kernel of reduction.h adds them to the group's totals.
#include <algorithm>

#include "kernels/cuda/queue.h"

namespace lanewise::detail::gpu {
namespace {

using Total = AnyReduction::Total;

constexpr uint64_t kBusyThreads = uint64_t{1} << 17;  // About as many as a large GPU runs at once.
constexpr uint64_t kLeastPerLane = 8;
constexpr unsigned kJoinedPerLane = 64;

// The fused kernel starts at a multiple of this, so that its runs are aligned.
constexpr uint64_t kSlabAlignment = 16;

struct Slabs {
  Slabs(uint64_t output_count, uint64_t value_count, bool are_rows, uint64_t most)
      : outputs(output_count), values(value_count), by_rows(are_rows) {
    if (by_rows) {
      depth = smaller(values, most);
      group = smaller(outputs, most / depth);
    } else {
      group = smaller(outputs, most / 4);  // A total is larger than a value.
      depth = group < outputs ? 1 : smaller(values, most / group);
    }
    // A warp had better read one row together.
    const uint64_t wanted = larger<uint64_t>(kBusyThreads / group, by_rows ? 32 : 1);
    lanes = larger<uint64_t>(smaller(wanted, depth / kLeastPerLane), 1);
  }

  bool needs_totals() const { return lanes > 1 || depth < values; }
  uint64_t position_of(uint64_t output, uint64_t value) const {
    return by_rows ? output * values + value : value * outputs + output;
  }

  uint64_t outputs, values;  // In all, and of each output.
  bool by_rows;
  uint64_t group, depth;  // The same for one slab.
  uint64_t lanes;
};

void describe_output(const View& out, const FusedSpace& space, DType made, StridedTensor& tensor) {
  IterationSpace kept;
  kept.count = 1;
  kept.rank = 0;
  for (const auto* dim = space.dims; dim < space.dims + space.rank; ++dim) {
    if (dim->stride[kOut] == 0) continue;
    kept.dims[kept.rank++] = {dim->size, {dim->stride[kOut]}};
    kept.count *= dim->size;
  }
  describe(out, OffsetCalculator(kept, kOut, size_of(out.dtype)), tensor);
  tensor.path = path_through(made, made, out.dtype);
}

// The first pass, as if the scratch memory held every value.
void assemble_values(const ParsedProgram& program, const FusedViews& given, FusedSpace& space,
                     void* scratch, FusedLaunch& launch) {
  FusedViews views;
  std::copy_n(given, kFusedSlots, views);
  views[kOut] = {scratch, program.last().dtype()};
  Index stride = size_of(views[kOut].dtype);
  for (auto* dim = space.dims; dim < space.dims + space.rank; stride *= dim++->size)
    dim->stride[kOut] = stride;
  assemble(program, views, space, launch);
}

}  // namespace

Status Queue::reduce(const ParsedProgram& program, const FusedViews& views,
                     FusedSpace& space) const {
  const bool by_rows = space.rank > 0 && space.dims[0].stride[kOut] == 0;
  const Index values = group_reduced_dimensions(space, by_rows);
  const Slabs slabs(space.count / values, values, by_rows, most_in_slab);
  const ReductionParams params =
      reduction_params(program.ending.reduction, program.last().dtype(), values);
  const int size = size_of(params.dtype);
  const uint64_t slab_bytes =
      (pieces(slabs.group * slabs.depth, kSlabAlignment) + 1) * kSlabAlignment * size;
  const uint64_t total_count = slabs.needs_totals() ? slabs.group * slabs.lanes : 0;
  void* scratch = nullptr;
  LANEWISE_RETURN_IF_ERROR(take_scratch(slab_bytes + total_count * sizeof(Total), scratch));
  char* const slab = static_cast<char*>(scratch);

  Launch second(std::in_place_type<ReductionLaunch>);
  auto& adding = std::get<ReductionLaunch>(second);
  adding.reduction = AnyReduction(params);
  adding.size = size;
  adding.totals = reinterpret_cast<Total*>(slab + slab_bytes);
  describe_output(views[kOut], space, params.made_dtype(), adding.out);
  Launch first(std::in_place_type<FusedLaunch>);
  auto& writing = std::get<FusedLaunch>(first);
  assemble_values(program, views, space, slab, writing);

  const auto add = [&](uint64_t depth, uint64_t lanes, bool ends) {
    adding.depth = depth;
    adding.lanes = lanes;
    adding.is_last = ends && lanes == 1;
    adding.blocks = pieces(adding.outputs * lanes, kThreads);
    return launch(second);
  };
  const auto reduce_group = [&](uint64_t output) -> Status {
    adding.first_output = output;
    adding.outputs = smaller(slabs.group, slabs.outputs - output);
    adding.by_rows = by_rows;
    for (uint64_t value = 0; value < slabs.values; value += slabs.depth) {
      const uint64_t depth = smaller(slabs.depth, slabs.values - value);
      const uint64_t begin = slabs.position_of(output, value);
      writing.take_positions(begin - begin % kSlabAlignment, begin + adding.outputs * depth);
      const uintptr_t origin = reinterpret_cast<uintptr_t>(slab) - writing.first * size;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it points before the slab.
      writing.move_out_to(reinterpret_cast<char*>(origin));
      LANEWISE_RETURN_IF_ERROR(launch(first));
      adding.values = slab + begin % kSlabAlignment * size;
      adding.is_first = value == 0;
      LANEWISE_RETURN_IF_ERROR(add(depth, slabs.lanes, value + depth == slabs.values));
    }
    adding.values = nullptr;
    adding.by_rows = adding.is_first = false;
    while (adding.lanes > 1)
      LANEWISE_RETURN_IF_ERROR(add(adding.lanes, pieces(adding.lanes, kJoinedPerLane), true));
    return {};
  };
  Status status;
  for (uint64_t output = 0; output < slabs.outputs && status.ok(); output += slabs.group)
    status = reduce_group(output);
  give_back(scratch);
  return status;
}

}  // namespace lanewise::detail::gpu
