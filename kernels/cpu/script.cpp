#include "kernels/cpu/script.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/cpu/threads.h"

namespace lanewise::detail {
namespace {

// The buffers that a tile passes through stay in L1 together, beside the lines of its tensors.
constexpr Index kWorkingBytes = Index{16} * 1024;
constexpr Index kFewestElements = 512;

// It keeps the buffers' first lines in different cache sets.
constexpr Index kPadding = 192;

static_assert((kMaxInputs + kMaxHeld + 2 + Script::kScratchCount) *
                  (kFewestElements * kSizeOf<double> + kPadding) <=
              kArenaBytes);

class Writer {
 public:
  Writer(const Backend& backend, Fusion& fusion, Script& script)
      : backend_(backend), fusion_(fusion), chain_(fusion.chain), plan_(fusion.plan), s_(script) {}

  void write() {
    const bool transposes = arrange_dimensions();
    s_.buffer_count = 0;
    for (int slot = 1; slot <= chain_.input_count; ++slot) set_input(slot);
    for (int index = 0; index < chain_.count; ++index) set_line(index);
    set_output();
    size_tiles(transposes);
    s_.streams = s_.ports[kOut].copy == nullptr && !transposes && is_worth_streaming();
  }

 private:
  Convert converter(DType from, DType to) const {
    return (*backend_.converters)[static_cast<int>(from)][static_cast<int>(to)];
  }

  Copy copier(Index size) const { return backend_.movers->copy[__builtin_ctzl(size)]; }

  Index widened_to(DType dtype) {
    widest_ = larger<Index>(widest_, size_of(dtype));
    return size_of(dtype);
  }

  // Chooses the dimension of a tile's rows. Returns whether some input lies along that.
  bool arrange_dimensions() {
    auto* dims = plan_.dims;
    while (plan_.rank < 2) dims[plan_.rank++] = {1, {}};
    s_.flat =
        dims[1].size > 1 && (dims[0].size < 32 || (dims[0].size < 96 && dims[0].size % 16 != 0));
    int second = 0;
    for (int slot = 1; slot <= chain_.input_count && second == 0 && !s_.flat; ++slot) {
      for (int d = 1; d < plan_.rank; ++d) {
        const Index stride = std::abs(dims[d].stride[slot]);
        if (stride != 0 && stride < std::abs(dims[second].stride[slot])) second = d;
      }
    }
    const bool transposes = second > 0;
    second = larger(second, 1);
    // Each step has a cost for each tile, so a small plane gives way to a larger one.
    for (int d = 2; d < plan_.rank && dims[0].size * dims[second].size < 128; ++d) {
      if (dims[d].size > dims[second].size) second = d;
    }
    std::rotate(dims + 1, dims + second, dims + second + 1);
    return transposes;
  }

  // Whether the loops can take the tensor's tile from memory, at this extent.
  bool is_direct(int slot, Extent extent, Index size) const {
    const Index stride = plan_.dims[0].stride[slot];
    const Index step = plan_.dims[1].stride[slot];
    if (extent == kSingle) return true;
    if (extent == kAlongRows) return step == size;
    return stride == size && (!s_.flat || step == plan_.dims[0].size * size);
  }

  Extent extent_of(bool along_cols, bool along_rows) const {
    if (s_.flat) return along_cols || along_rows ? kAlongCols : kSingle;
    return static_cast<Extent>((along_cols ? kAlongCols : 0) | (along_rows ? kAlongRows : 0));
  }

  void set_input(int slot) {
    Port& port = s_.ports[slot];
    port.extent = extent_of(plan_.dims[0].stride[slot] != 0, plan_.dims[1].stride[slot] != 0);
    const DType dtype = fusion_.views[slot].dtype;
    port.size = port.extent == kSingle ? size_of(dtype) : widened_to(dtype);
    port.copy = is_direct(slot, port.extent, port.size) ? nullptr : copier(port.size);
    if (port.copy == nullptr) return;
    port.buffer = s_.buffer_count++;
    free_after_[port.buffer] = kMaxSteps;  // A repeated tile is staged only once.
  }

  void set_output() {
    Port& port = s_.ports[kOut];
    const Line& last = s_.lines[chain_.count - 1];
    port.extent = extent_of(plan_.dims[0].size > 1, plan_.dims[1].size > 1);
    port.size = last.size;
    const bool is_written_in_place =
        !chain_.reduces && last.extent == port.extent && is_direct(kOut, port.extent, port.size);
    port.copy = is_written_in_place ? nullptr : copier(port.size);
  }

  static Access access_for(const Link& link, const bool (&is_constant)[kMaxOperands], int count) {
    if (count == 1) return Access::contiguous;
    if (link.recipe.routes[kLeft].is_wide_constant()) return Access::left_constant;
    if (count == 3 && is_constant[2])
      return is_constant[1] ? Access::last_two_constant : Access::third_constant;
    if (is_constant[1]) return Access::right_constant;
    return is_constant[0] && count == 2 ? Access::left_constant : Access::contiguous;
  }

  void set_line(int index) {
    const Link& link = chain_.links[index];
    const Recipe& recipe = link.recipe;
    Line& line = s_.lines[index];
    line.extent = kSingle;
    line.use_count = link.inputs().last;
    for (int i = 0; i < line.use_count; ++i) {
      const Source& source = link.sources[i];
      Use& use = line.uses[i];
      use.value = source.kind == Source::number  ? -1
                  : source.kind == Source::input ? source.index
                                                 : kMaxInputs + source.index;
      use.extent = source.kind == Source::number  ? kSingle
                   : source.kind == Source::input ? s_.ports[1 + source.index].extent
                                                  : s_.lines[source.index].extent;
      line.extent = static_cast<Extent>(line.extent | use.extent);
    }
    bool is_constant[kMaxOperands] = {};
    for (int i = 0; i < line.use_count; ++i) {
      is_constant[i] =
          (line.uses[i].extent & (line.extent == kAlongRows ? kAlongRows : kAlongCols)) == 0;
    }
    line.access = access_for(link, is_constant, line.use_count);
    for (const Slot slot : link.inputs()) set_use(link, slot, is_constant[slot - kLeft], line);

    const Route made = recipe.routes[kOut];
    line.loop = nullptr;
    if (link.action == Action::loop) {
      line.loop = (*backend_.loops)[recipe.row][index_of(recipe.signature())]
                                   [static_cast<int>(line.access)];
    } else {
      line.unary = link.action == Action::cast
                       ? converter(link.sources[0].dtype, made.loop)
                       : backend_.scans->square_roots[made.loop == DType::float64];
    }
    line.has_zero = nullptr;
    if (link.checks_divisor)
      line.has_zero = backend_.scans->has_zero[__builtin_ctz(size_of(recipe.routes[kRight].loop))];
    line.finish = made.loop == made.via ? nullptr : converter(made.loop, made.via);
    line.loop_size = widened_to(made.loop);
    line.size = widened_to(made.via);
    scratch_count_ = larger(scratch_count_, line.finish != nullptr ? 1 : 0);

    line.buffer = 0;
    while (line.buffer < s_.buffer_count && free_after_[line.buffer] >= index) ++line.buffer;
    s_.buffer_count = larger(s_.buffer_count, line.buffer + 1);
    free_after_[line.buffer] = link.last_reader;
  }

  void set_use(const Link& link, Slot slot, bool is_constant, Line& line) {
    const Source& source = link.source(slot);
    Use& use = line.uses[slot - kLeft];
    Route route = link.recipe.routes[slot];
    if (link.action == Action::cast) route = {source.dtype, source.dtype};
    const bool stays_constant = is_constant_in(line.access, slot);
    if (stays_constant && is_16_bit_float(route.loop) && !kRows[link.recipe.row].selects())
      route.loop = DType::float32;

    use.convert_count = 0;
    use.number = source.bits;
    DType dtype = source.dtype;
    use.sizes[0] = size_of(dtype);
    for (const DType next : {route.via, route.loop}) {
      if (next == dtype) continue;
      const Convert convert = converter(std::exchange(dtype, next), next);
      if (use.value < 0) {
        const uint64_t before = use.number;
        convert(reinterpret_cast<char*>(&use.number), reinterpret_cast<const char*>(&before), 1);
      } else {
        use.converts[use.convert_count++] = convert;
      }
      use.sizes[use.convert_count] = use.extent == kSingle ? size_of(next) : widened_to(next);
    }
    const bool spreads = is_constant && !stays_constant && line.extent != kSingle;
    use.spread = spreads ? copier(widened_to(dtype)) : nullptr;
    if (spreads || (use.convert_count > 0 && use.extent != kSingle))
      scratch_count_ = larger<int>(scratch_count_, slot);
  }

  void size_tiles(bool transposes) {
    const Index room = kArenaBytes / (s_.buffer_count + Script::kScratchCount) - kPadding;
    const Index bytes =
        transposes ? room : smaller(room, kWorkingBytes / (s_.buffer_count + scratch_count_));
    const Index capacity = larger(bytes / widest_ & ~Index{255}, kFewestElements);
    s_.buffer_bytes = capacity * widest_ + kPadding;

    const Index width = plan_.dims[0].size;
    const Index height = plan_.dims[1].size;
    const Index wanted_rows = transposes ? smaller<Index>(height, 32) : 1;
    const Index most_cols = larger<Index>(capacity / wanted_rows & ~Index{63}, 64);
    // Equal pieces of a row, in whole vectors.
    const Index pieces = (width + most_cols - 1) / most_cols;
    s_.cols = s_.flat ? width : smaller(width, ((width + pieces - 1) / pieces + 63) & ~Index{63});
    s_.rows = capacity / s_.cols;
    if (s_.rows > 16) s_.rows &= ~Index{15};
    s_.rows = smaller(s_.rows, height);
    s_.tile_count = (width + s_.cols - 1) / s_.cols * ((height + s_.rows - 1) / s_.rows);
    for (int d = 2; d < plan_.rank; ++d) s_.tile_count *= plan_.dims[d].size;
    s_.grain = plan_.count <= kGrain ? s_.tile_count : kGrain / (plan_.count / s_.tile_count) + 1;
  }

  bool is_worth_streaming() const {
    if (fusion_.is_cached || plan_.count <= kGrain) return false;
    Index bytes = s_.ports[kOut].size;
    for (int slot = 1; slot <= chain_.input_count; ++slot) {
      if (s_.ports[slot].extent == s_.ports[kOut].extent) bytes += s_.ports[slot].size;
    }
    return plan_.count > backend_.streaming_bytes() / bytes &&
           reinterpret_cast<uintptr_t>(fusion_.views[kOut].data) % s_.ports[kOut].size == 0;
  }

  const Backend& backend_;
  const Fusion& fusion_;
  const Chain& chain_;
  PlanOf<kFusedSlots>& plan_;
  Script& s_;
  Index widest_ = 1;
  int scratch_count_ = 0;                      // About how many of those buffers are in use.
  int free_after_[kMaxInputs + kMaxHeld + 2];  // The last step that needs each buffer.
};

}  // namespace

void make_script(const Backend& backend, Fusion& fusion, Script& script) {
  Writer(backend, fusion, script).write();
}

}  // namespace lanewise::detail
