#include "kernels/cuda/select.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/cuda/describe.h"

namespace lanewise::detail::gpu {
namespace {

// Whether a vector kernel over `to` can read another dtype.
bool widens(DType from, DType to) {
  return category(from) <= smaller(category(to), Category::floating) &&
         size_of(from) <= size_of(part_of(to)) && !(is_16_bit_float(from) && is_16_bit_float(to));
}

bool wraps(DType from, DType to) {
  return category(from) == Category::integer && category(to) == Category::integer &&
         size_of(from) > size_of(to);
}

// Of a 0-dim view on the host, into zeroed words.
void read_parts(const View& single, uint64_t (&parts)[2]) {
  const auto* data = static_cast<const char*>(single.data);
  const int bytes = size_of(part_of(single.dtype));
  __builtin_memcpy(&parts[0], data, bytes);
  if (is_complex(single.dtype)) __builtin_memcpy(&parts[1], data + bytes, bytes);
}

// Gives each block an equal span of the positions.
uint64_t span_for(uint64_t count, uint64_t most_blocks) {
  return pieces(pieces(count, kSpanUnit), most_blocks) * kSpanUnit;
}

TwoPassLaunch spread_over(uint64_t count, uint64_t most_blocks, Pass job) {
  TwoPassLaunch launch{};
  launch.job = job;
  launch.count = count;
  launch.span = span_for(count, most_blocks);
  launch.total_count = launch.blocks = pieces(count, launch.span);
  return launch;
}

class Selector {
 public:
  Selector(const KernelConfig& config, const Views& views, const IterationSpace& space)
      : config_(config),
        row_(kOpInfos[config.row]),
        views_(views),
        space_(space),
        types_(config.signature()),
        inputs_(config.inputs()) {
    calculators_[kOut] = OffsetCalculator(space, kOut, size(kOut));
    for (const Slot slot : inputs_) {
      calculators_[slot] = OffsetCalculator(space, slot, size(slot));
      if (tile_dim_ == 0) tile_dim_ = transposed_along(slot);
    }
  }

  // These two fill in a zeroed launch. This one returns whether a vector kernel can make the call.
  bool make_vector(VectorLaunch& launch) const {
    if (tile_dim_ != 0 || types_.left != types_.right) return false;
    if (row_.family == Family::quantization && cast_path(kOut).via != types_.left) return false;
    launch.form = vector_form();
    const bool reads_as_is = launch.form != VectorKind::row;
    const DType dtype = reads_as_is ? views_[kLeft].dtype : vector_dtype();
    const int lanes = kPackBytes / size_of(dtype);
    if (!row_.reduces()) {
      const DType result = gives_bool(row_.family) ? DType::boolean : vector_dtype();
      if (views_[kOut].dtype != result || cast_path(kOut).via != result) return false;
      if (!is_packed(kOut, lanes)) return false;
    }
    const OffsetCalculator out(space_, kOut, size(kOut), lanes);
    if (!out.is_small()) return false;
    launch.out_formula = shrink(out.formula());
    VectorInput* const inputs[] = {nullptr, &launch.left, &launch.right, &launch.third};
    for (const Slot slot : inputs_) {
      if (!make_input(slot, dtype, reads_as_is ? dtype : cast_path(slot).via, *inputs[slot]))
        return false;
    }
    launch.out_dtype = views_[kOut].dtype;
    launch.row = config_.row;
    launch.dtype = dtype;
    launch.packs = space_.count / lanes;
    launch.tail_count = space_.count % lanes;
    const bool joins = gives_bool(row_.family) && !row_.reduces() && is_packed(kOut, kPackBytes);
    launch.joined = joins ? size_of(dtype) : 1;
    launch.packed_chunks =
        pieces(launch.packs, uint64_t{kThreads} * larger<unsigned>(launch.joined, kPacks));
    launch.chunks = launch.packed_chunks + (launch.tail_count > 0 ? 1 : 0);
    launch.blocks = blocks_for(launch.chunks);
    launch.functor = AnyFunctor(config_.row, config_.params);
    if (launch.form == VectorKind::logical)
      launch.functor.hold(Logical(static_cast<Op>(config_.row), dtype));
    launch.out = data(kOut);
    return true;
  }

  void make_strided(StridedLaunch& launch) const {
    for (const Slot slot : config_.tensors()) {
      const bool is_wide = size_of(part_of(views_[slot].dtype)) == 8 && !on_host(slot);
      launch.wide_positions |= !calculators_[slot].is_small();
      launch.wide_words |= size_of(cast_path(slot).loop) == 8 || is_wide;
    }
    launch.wide_words |= launch.wide_positions;
    const size_t word_size = launch.wide_words ? 8 : 4;
    const Signature types{computed_as(types_.left, word_size),
                          computed_as(types_.right, word_size)};
    launch.row = kFirstRowsLike[config_.row];
    launch.signature = index_of(types);
    launch.reduces = row_.reduces();
    launch.functor = AnyFunctor(config_.row, config_.params);
    const auto per_thread = static_cast<int>(kBytesPerThread / word_size);
    launch.tiling = tiling(per_thread);
    launch.blocks = blocks_for(launch.tiling.count);
    make_tensors(types, launch);
    for (const Slot slot : inputs_) {
      StridedTensor& in = launch.in[slot - kLeft];
      in.in_strips = in.transposed && has_strips(slot, per_thread);
    }
  }

  TwoPassLaunch make_two_pass() const {
    const bool takes_norm = row_.takes_norm();
    const uint64_t most = takes_norm ? kMostTotals : blocks_for(kMostBlocks);
    TwoPassLaunch launch =
        spread_over(space_.count, most, takes_norm ? Pass::norm_terms : Pass::complex);
    launch.row = kFirstRowsLike[config_.row];
    launch.dtype = types_.left;
    launch.reduces = row_.reduces();
    launch.functor = AnyFunctor(config_.row, config_.params);
    launch.p = config_.params.p;
    make_tensors(types_, launch);
    if (takes_norm)
      launch.out.path = path_through(DType::float64, cast_path(kOut).via, cast_path(kOut).via);
    return launch;
  }

 private:
  const CastPath& cast_path(Slot slot) const { return config_.cast_paths[slot]; }
  bool on_host(Slot slot) const { return config_.on_host[slot]; }
  bool is_single(Slot slot) const { return views_[slot].shape.rank == 0; }
  int size(Slot slot) const { return size_of(views_[slot].dtype); }
  char* data(Slot slot) const { return static_cast<char*>(const_cast<void*>(views_[slot].data)); }

  unsigned blocks_for(uint64_t chunks) const {
    return smaller(chunks, row_.reduces() ? kMostReducingBlocks : kMostBlocks);
  }

  // The two parts of an input on the host, once they are converted.
  void read_on_host(Slot slot, DType to, uint64_t (&parts)[2]) const {
    read_parts(views_[slot], parts);
    convert_along(path_through(views_[slot].dtype, cast_path(slot).via, to), parts);
  }

  // The dimension along which an input's elements lie close together, if a warp that follows the
  // plan would stride across it; otherwise 0. Rows shorter than a warp are few enough streams for
  // the cache to serve.
  int transposed_along(Slot slot) const {
    constexpr Index kSector = 32;
    Index least = 0;
    Index width = 1;
    int found = 0;
    for (int d = 0; d < space_.rank; width *= space_.dims[d++].size) {
      const Index stride = std::abs(space_.dims[d].stride[slot]);
      if (stride == 0 || (least != 0 && stride >= least)) continue;
      found = least != 0 && stride < kSector && width >= kWarp ? d : 0;
      least = stride;
    }
    return found;
  }

  // Whether each strip of a transposed input is whole, and takes one aligned load.
  bool has_strips(Slot slot, int length) const {
    const int bytes = length * size(slot);
    bool has = size(slot) <= 2 && is_aligned(data(slot), bytes);
    for (int d = 0; d < space_.rank; ++d) {
      const Dim& dim = space_.dims[d];
      has &= d == tile_dim_ ? dim.stride[slot] == size(slot) && dim.size % length == 0
                            : dim.stride[slot] % bytes == 0;
    }
    return has;
  }

  // The config runs some ops on 16-bit floats through float32 loops, but here they have kernels.
  DType vector_dtype() const {
    const DType loop = types_.left;
    if (loop != DType::float32) return loop;
    if (!gives_bool(row_.family)) return cast_path(kOut).via;
    const DType left = views_[on_host(kLeft) ? kRight : kLeft].dtype;
    const DType right = views_[on_host(kRight) ? kLeft : kRight].dtype;
    return left == right && is_16_bit_float(left) ? left : loop;
  }

  VectorKind vector_form() const {
    const DType from = views_[kLeft].dtype;
    const DType to = types_.left;
    if (from == to || size_of(from) == 1 || on_host(kLeft) ||
        larger(category(from), category(to)) > Category::floating)
      return VectorKind::row;
    if (row_.family == Family::logical && !on_host(kRight) && views_[kRight].dtype == from)
      return VectorKind::logical;
    const bool narrows = !widens(from, to) && size_of(from) >= size_of(to);
    return config_.casts() && narrows ? VectorKind::cast : VectorKind::row;
  }

  bool is_packed(Slot slot, int lanes) const {
    return calculators_[slot].stride() == 1 && calculators_[slot].has_aligned_runs(lanes) &&
           is_aligned(data(slot), lanes * size(slot));
  }

  // Such as a sum or a count, which would otherwise leave a large call to the strided kernel.
  bool is_wide_single(Slot slot, DType dtype, DType via) const {
    if (!is_single(slot) || via != DType::float32) return false;
    const DType own = views_[slot].dtype;
    if (own == DType::float32) return is_16_bit_float(dtype);
    return (own == DType::float64 || own == DType::int64) && is_float(dtype) && size_of(dtype) < 8;
  }

  bool make_input(Slot slot, DType dtype, DType via, VectorInput& in) const {
    if (on_host(slot)) {
      const DType held = is_16_bit_float(dtype) ? DType::float32 : dtype;
      in.reach = held == dtype ? Reach::constant : Reach::wide;
      read_on_host(slot, held, in.value);
      if (held == DType::complex128) return true;
      if (held == DType::complex64) in.value[0] = (in.value[0] & UINT32_MAX) | in.value[1] << 32;
      const uint64_t mask = ~uint64_t{0} >> (64 - 8 * size_of(held));
      in.value[0] = in.value[1] = (in.value[0] & mask) * (~uint64_t{0} / mask);
      return true;
    }
    if (!is_aligned(data(slot), size(slot))) return false;
    in.data = data(slot);
    in.dtype = views_[slot].dtype;
    in.size = size(slot);
    in.reach = Reach::wide;
    if (is_wide_single(slot, dtype, via)) return true;
    if (is_single(slot) && wraps(in.dtype, dtype) && via == dtype) {
      in.dtype = dtype;  // Its low bytes come first.
      in.size = size_of(dtype);
    }

    if (dtype == DType::boolean && in.size == 1) in.dtype = dtype;  // Any byte but 0 is true.

    // A vector kernel makes one conversion at most, and only from a real dtype that is no wider.
    in.converts = in.dtype != dtype;
    const bool is_direct = in.converts
                               ? widens(in.dtype, dtype) && (via == dtype || via == in.dtype)
                               : via == dtype || size_of(via) > in.size;
    if (!is_direct) return false;

    const OffsetCalculator& elements = calculators_[slot];
    const int lanes = kPackBytes / size_of(dtype);
    const bool repeats = elements.stride() == 0 && elements.has_even_runs(lanes);
    in.reach = repeats ? Reach::repeated : is_packed(slot, lanes) ? Reach::packed : Reach::gathered;
    in.load_size = in.reach == Reach::packed ? lanes * in.size : in.size;
    const bool is_gathered = in.reach == Reach::gathered;
    const OffsetCalculator calculator =
        is_gathered ? elements : OffsetCalculator(space_, slot, in.size, lanes);
    if (!calculator.is_small() || (is_gathered && in.converts)) return false;
    in.formula = shrink(calculator.formula());

    // Beside a tail, only a gathered input can have terms.
    const Index tail = space_.count - space_.count % lanes;
    in.tail_position = is_gathered ? tail : 0;
    in.tail_data =
        in.data + (in.reach == Reach::packed && tail < space_.count ? tail * in.size : 0);
    return true;
  }

  template <class AnyLaunch>
  void make_tensors(Signature types, AnyLaunch& launch) const {
    for (const Slot slot : inputs_) {
      StridedTensor& in = launch.in[slot - kLeft];
      const DType to = slot == kLeft ? types.left : types.right;
      if (on_host(slot)) {
        read_on_host(slot, to, in.value);
        continue;
      }
      describe(views_[slot], calculators_[slot], in);
      in.transposed = tile_dim_ != 0 && transposed_along(slot) == tile_dim_;
      in.path = path_through(views_[slot].dtype, cast_path(slot).via, to);
    }
    describe(views_[kOut], calculators_[kOut], launch.out);
    launch.out.path = path_through(gives_bool(row_.family) ? DType::boolean : types.left,
                                   cast_path(kOut).via, views_[kOut].dtype);
  }

  Tiling tiling(int per_thread) const {
    Tiling t{};
    t.width = space_.count;
    t.height = 1;
    if (tile_dim_ != 0) {
      t.width = 1;
      for (int d = 0; d < tile_dim_; ++d) t.width *= space_.dims[d].size;
      t.height = space_.dims[tile_dim_].size;
    }
    while (uint64_t{1} << t.log_rows < smaller<uint64_t>(t.height, kWarp)) ++t.log_rows;
    const int log_strips = t.log_rows - __builtin_ctz(per_thread);  // In a column.
    t.log_cols = kLogThreads - log_strips;
    const int log_run = kLogThreads - t.log_rows;
    t.along =
        log_strips < 0 ? Walk{false, false, log_run, log_run} : Walk{false, true, t.log_cols, 0};
    t.down = {true, false, t.log_rows, log_run};
    t.strips = {true, true, log_strips, 0};
    t.pitch = (1 << t.log_cols) + (kWarp >> t.log_rows);
    t.tiles_across = pieces(t.width, uint64_t{1} << t.log_cols);
    t.tiles_down = pieces(t.height, uint64_t{1} << t.log_rows);
    t.by_tiles_across = Divider(t.tiles_across);
    t.by_tiles_down = Divider(t.tiles_down);
    t.count = space_.count / (t.width * t.height) * t.tiles_across * t.tiles_down;
    return t;
  }

  const KernelConfig& config_;
  const OpInfo& row_;
  const Views& views_;
  const IterationSpace& space_;
  Signature types_;
  Slots inputs_;
  OffsetCalculator calculators_[kSlotCount];
  int tile_dim_ = 0;
};

}  // namespace

AnyFunctor::AnyFunctor(int row, const Params& params) : bytes_() {
  with_index<kRowCount>(
      row, [&](auto index) { hold(make_functor<FunctorOf<decltype(index)::value>>(params)); });
}

Launch select_launch(const KernelConfig& config, const Views& views, const IterationSpace& space) {
  const Selector selector(config, views, space);
  Launch launch;
  if (selector.make_vector(std::get<VectorLaunch>(launch))) return launch;
  if (is_complex(config.signature().left)) {
    launch = selector.make_two_pass();
  } else {
    selector.make_strided(launch.emplace<StridedLaunch>());
  }
  return launch;
}

TwoPassLaunch select_norm(const KernelConfig& config, const Views& views,
                          const IterationSpace& space) {
  return Selector(config, views, space).make_two_pass();
}

TwoPassLaunch select_scatter(const Scatter& job) {
  TwoPassLaunch launch = spread_over(job.space.count, kMostTotals, Pass::mask_counts);
  for (const Slot slot : {kOut, kLeft, kRight}) {
    const View& view = job.views[slot];
    describe(view, OffsetCalculator(job.space, slot, size_of(view.dtype)),
             slot == kOut ? launch.out : launch.in[slot - kLeft]);
  }
  describe(job.source, OffsetCalculator(job.source_space, kLeft, size_of(job.source.dtype)),
           launch.in[2]);
  launch.source_count = job.source_space.count;
  return launch;
}

CompareLaunch select_compare(const ComparePlan& plan) {
  const IterationSpace& space = plan.space;
  CompareLaunch launch{};
  launch.subject = plan.subject;
  if (space.count == 0) return launch;
  const Signature types = plan.config.signature();
  launch.stage = is_complex(types.left) ? Stage::complex_numbers : Stage::reals;
  launch.signature = index_of(types);
  launch.span = span_for(space.count, kMostTotals);
  launch.tally_count = launch.blocks = pieces(space.count, launch.span);
  for (const Slot slot : {kLeft, kRight}) {
    const View& view = plan.views[slot];
    const CastPath cast_path = plan.config.cast_paths[slot];
    StridedTensor& in = launch.in[slot - kLeft];
    in.path = path_through(view.dtype, cast_path.via, cast_path.loop);
    if (plan.config.on_host[slot]) {
      read_parts(view, in.value);
      __builtin_memcpy(launch.host_element, view.data, size_of(view.dtype));
      launch.subject.data[slot - kLeft] = nullptr;
    } else {
      describe(view, OffsetCalculator(space, slot, size_of(view.dtype)), in);
    }
  }
  launch.positions = OffsetCalculator(space, kThird, 1).formula();
  plan.subject.for_each_axis(
      [&](int axis, int d) { launch.by_size[axis] = Divider(plan.subject.sizes[d]); });
  launch.rank = space.rank;
  std::copy_n(space.dims, space.rank, launch.dims);
  return launch;
}

}  // namespace lanewise::detail::gpu
