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

// Those of the inputs, of the results that wait when a relay begins, and of those within it.
constexpr int kMaxBuffers = kMaxInputs + (kMaxHeld + 1) + (kMaxHeld + 2);
static_assert((kMaxBuffers + Script::kScratchCount) *
                  (kFewestElements * kSizeOf<double> + kPadding) <=
              kArenaBytes);

class Writer {
 public:
  Writer(const KernelTable& table, Fusion& fusion, Script& script)
      : table_(table), fusion_(fusion), chain_(fusion.chain), space_(fusion.space), s_(script) {}

  void write() {
    const bool transposes = arrange_dimensions();
    s_.buffer_count = 0;
    for (int slot = 1; slot <= chain_.input_count; ++slot) set_input(slot);
    for (int index = 0; index < chain_.count; ++index) set_line(index);
    set_output();
    s_.streams = s_.ports[kOut].copy == nullptr && !transposes && is_worth_streaming();
    for (int index = 0; index < chain_.count; index = s_.lines[index].last_in_relay + 1)
      set_relay(index);
    size_tiles(transposes);
  }

 private:
  Convert converter(DType from, DType to) const {
    return (*table_.converters)[static_cast<int>(from)][static_cast<int>(to)];
  }

  Copy copier(Index size) const { return table_.copy_kernels->copy[__builtin_ctzl(size)]; }

  Index widened_to(DType dtype) {
    widest_ = larger<Index>(widest_, size_of(dtype));
    return size_of(dtype);
  }

  // Chooses the dimension of a tile's rows. Returns whether some input lies along that.
  bool arrange_dimensions() {
    auto* dims = space_.dims;
    while (space_.rank < 2) dims[space_.rank++] = {1, {}};
    s_.flat =
        dims[1].size > 1 && (dims[0].size < 32 || (dims[0].size < 96 && dims[0].size % 16 != 0));
    int second = 0;
    for (int slot = 1; slot <= chain_.input_count && second == 0 && !s_.flat; ++slot) {
      for (int d = 1; d < space_.rank; ++d) {
        const Index stride = std::abs(dims[d].stride[slot]);
        if (stride != 0 && stride < std::abs(dims[second].stride[slot])) second = d;
      }
    }
    const bool transposes = second > 0;
    second = larger(second, 1);
    // Each step has a cost for each tile, so a small plane gives way to a larger one.
    for (int d = 2; d < space_.rank && dims[0].size * dims[second].size < 128; ++d) {
      if (dims[d].size > dims[second].size) second = d;
    }
    std::rotate(dims + 1, dims + second, dims + second + 1);
    return transposes;
  }

  // Whether the loops can take the tensor's tile from memory, at this extent.
  bool is_direct(int slot, Extent extent, Index size) const {
    const Index stride = space_.dims[0].stride[slot];
    const Index step = space_.dims[1].stride[slot];
    if (extent == kSingle) return true;
    if (extent == kAlongRows) return step == size;
    return stride == size && (!s_.flat || step == space_.dims[0].size * size);
  }

  Extent extent_of(bool along_cols, bool along_rows) const {
    if (s_.flat) return along_cols || along_rows ? kAlongCols : kSingle;
    return static_cast<Extent>((along_cols ? kAlongCols : 0) | (along_rows ? kAlongRows : 0));
  }

  void set_input(int slot) {
    Port& port = s_.ports[slot];
    port.extent = extent_of(space_.dims[0].stride[slot] != 0, space_.dims[1].stride[slot] != 0);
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
    port.extent = extent_of(space_.dims[0].size > 1, space_.dims[1].size > 1);
    port.size = last.size;
    const bool is_written_in_place =
        !chain_.reduces && last.extent == port.extent && is_direct(kOut, port.extent, port.size);
    port.copy = is_written_in_place ? nullptr : copier(port.size);
  }

  static Access access_for(const Link& link, const Line& line) {
    if (line.use_count == 1) return Access::contiguous;
    if (link.config.cast_paths[kLeft].is_wide_constant()) return Access::left_constant;
    if (line.use_count == 3 && is_constant(line, 2))
      return is_constant(line, 1) ? Access::last_two_constant : Access::third_constant;
    if (is_constant(line, 1)) return Access::right_constant;
    return is_constant(line, 0) && line.use_count == 2 ? Access::left_constant : Access::contiguous;
  }

  void set_line(int index) {
    const Link& link = chain_.links[index];
    const KernelConfig& config = link.config;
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
    line.access = access_for(link, line);
    for (const Slot slot : link.inputs()) set_use(link, slot, line);

    const CastPath made = config.cast_paths[kOut];
    line.loop = nullptr;
    if (link.action == Action::loop) {
      line.loop =
          (*table_.loops)[config.row][index_of(config.signature())][static_cast<int>(line.access)];
    } else {
      line.unary = link.action == Action::cast
                       ? converter(link.sources[0].dtype, made.loop)
                       : table_.scans->square_roots[made.loop == DType::float64];
    }
    line.has_zero = nullptr;
    if (link.checks_divisor)
      line.has_zero =
          table_.scans->has_zero[__builtin_ctz(size_of(config.cast_paths[kRight].loop))];
    line.finish = made.loop == made.via ? nullptr : converter(made.loop, made.via);
    line.loop_size = widened_to(made.loop);
    line.size = widened_to(made.via);
    scratch_count_ = larger(scratch_count_, line.finish != nullptr ? 1 : 0);
  }

  // The leg that applies the link's right operand to its left, or `load` if a relay cannot take it.
  MicroOp::Kind leg_for(int index) const {
    const Link& link = chain_.links[index];
    const Line& line = s_.lines[index];
    if (link.action != Action::loop || !is_float(link.dtype()) || line.size < 4 ||
        line.extent == kSingle || line.uses[0].convert_count + line.uses[1].convert_count > 0)
      return MicroOp::load;
    const auto op = static_cast<Op>(link.config.row);
    if (op == Op::sub || op == Op::rsub) return MicroOp::subtract;
    return op == Op::add   ? MicroOp::add
           : op == Op::mul ? MicroOp::multiply
           : op == Op::div ? MicroOp::divide
                           : MicroOp::load;
  }

  void set_buffer(int index, bool is_output) {
    int& buffer = s_.lines[index].buffer = is_output ? -1 : 0;
    if (is_output) return;
    while (buffer < s_.buffer_count && free_after_[buffer] >= index) ++buffer;
    s_.buffer_count = larger(s_.buffer_count, buffer + 1);
    free_after_[buffer] = chain_.links[index].last_reader;
  }

  // Also gives the lines their buffers.
  void set_relay(int first) {
    Line& head = s_.lines[first];
    int& last = head.last_in_relay = first;
    while (last + 1 < chain_.count && leg_for(last) != MicroOp::load &&
           leg_for(last + 1) != MicroOp::load && s_.lines[last + 1].extent == head.extent &&
           s_.lines[last + 1].size == head.size)
      ++last;
    const bool writes_output = last + 1 == chain_.count && s_.ports[kOut].copy == nullptr;
    if (last == first) return set_buffer(first, writes_output);

    // Its steps take turns, so none may overwrite what another has yet to read for a later block.
    for (int buffer = 0; buffer < s_.buffer_count; ++buffer) {
      if (free_after_[buffer] >= first) free_after_[buffer] = larger(free_after_[buffer], last);
    }
    head.first_leg = leg_count_;
    for (int index = first; index <= last; ++index) {
      const Line& line = s_.lines[index];
      const auto cell_of = [&](int producer) -> int8_t {
        if (producer < first || producer == last || chain_.links[producer].last_reader > last)
          return -1;
        return static_cast<int8_t>(chain_.links[producer].holder + 1);
      };
      const auto add_leg = [&](int kind, int operand, int producer) {
        if (kind < MicroOp::square && is_constant(line, operand)) kind += MicroOp::by_constant;
        s_.micro_ops[leg_count_++] = {static_cast<uint8_t>(kind), static_cast<uint8_t>(index),
                                      static_cast<int8_t>(operand), cell_of(producer)};
      };
      const auto producer_of = [&](int operand) { return line.uses[operand].value - kMaxInputs; };
      const auto is_running = [&](int operand) {
        return index > first && producer_of(operand) == index - 1;
      };
      const int held = is_running(0) || (!is_running(1) && !is_constant(line, 0)) ? 0 : 1;
      if (!is_running(held)) add_leg(MicroOp::load, held, producer_of(held));
      const MicroOp::Kind kind = leg_for(index);
      const bool is_reversed = held == 1 && kind >= MicroOp::subtract;
      add_leg(is_square(index) ? MicroOp::square : kind + (is_reversed ? 1 : 0), 1 - held,
              producer_of(1 - held));

      const bool is_passed_on = index < last && chain_.links[index].last_reader == index + 1 &&
                                (is_square(index + 1) || s_.lines[index + 1].uses[0].value !=
                                                             s_.lines[index + 1].uses[1].value);
      s_.lines[index].buffer = -1;
      if (is_passed_on) continue;
      const bool is_output = index == last && writes_output;
      add_leg(is_output && s_.streams ? MicroOp::stream : MicroOp::store, -1, index);
      if (cell_of(index) < 0) set_buffer(index, is_output);
    }
    head.leg_count = leg_count_ - head.first_leg;
  }

  bool is_square(int index) const {
    const Use* uses = s_.lines[index].uses;
    return leg_for(index) == MicroOp::multiply && uses[0].value == uses[1].value;
  }

  static bool is_constant(const Line& line, int operand) {
    return (line.uses[operand].extent & (line.extent == kAlongRows ? kAlongRows : kAlongCols)) == 0;
  }

  void set_use(const Link& link, Slot slot, Line& line) {
    const Source& source = link.source(slot);
    Use& use = line.uses[slot - kLeft];
    CastPath cast_path = link.config.cast_paths[slot];
    if (link.action == Action::cast) cast_path = {source.dtype, source.dtype};
    const bool stays_constant = is_constant_in(line.access, slot);
    if (stays_constant && is_16_bit_float(cast_path.loop) && !kOpInfos[link.config.row].selects())
      cast_path.loop = DType::float32;

    use.convert_count = 0;
    use.number = source.bits;
    DType dtype = source.dtype;
    use.sizes[0] = size_of(dtype);
    for (const DType next : {cast_path.via, cast_path.loop}) {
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
    const bool spreads =
        is_constant(line, slot - kLeft) && !stays_constant && line.extent != kSingle;
    use.spread = spreads ? copier(widened_to(dtype)) : nullptr;
    if (spreads || (use.convert_count > 0 && use.extent != kSingle))
      scratch_count_ = larger<int>(scratch_count_, slot);
  }

  void size_tiles(bool transposes) {
    const Index room = kArenaBytes / (s_.buffer_count + Script::kScratchCount) - kPadding;
    const int in_use = s_.buffer_count + scratch_count_;
    const Index bytes = transposes || in_use == 0 ? room : smaller(room, kWorkingBytes / in_use);
    const Index capacity = larger(bytes / widest_ & ~Index{255}, kFewestElements);
    s_.buffer_bytes = capacity * widest_ + kPadding;

    const Index width = space_.dims[0].size;
    const Index height = space_.dims[1].size;
    const Index wanted_rows = transposes ? smaller<Index>(height, 32) : 1;
    const Index most_cols = larger<Index>(capacity / wanted_rows & ~Index{63}, 64);
    // Equal pieces of a row, in whole vectors.
    const Index pieces = (width + most_cols - 1) / most_cols;
    s_.cols = s_.flat ? width : smaller(width, ((width + pieces - 1) / pieces + 63) & ~Index{63});
    s_.rows = capacity / s_.cols;
    if (s_.rows > 16) s_.rows &= ~Index{15};
    s_.rows = smaller(s_.rows, height);
    s_.tile_count = (width + s_.cols - 1) / s_.cols * ((height + s_.rows - 1) / s_.rows);
    for (int d = 2; d < space_.rank; ++d) s_.tile_count *= space_.dims[d].size;
    s_.grain = space_.count <= kGrain ? s_.tile_count : kGrain / (space_.count / s_.tile_count) + 1;
  }

  bool is_worth_streaming() const {
    if (fusion_.is_cached || space_.count <= kGrain) return false;
    Index bytes = s_.ports[kOut].size;
    for (int slot = 1; slot <= chain_.input_count; ++slot) {
      if (s_.ports[slot].extent == s_.ports[kOut].extent) bytes += s_.ports[slot].size;
    }
    return space_.count > table_.streaming_bytes() / bytes &&
           reinterpret_cast<uintptr_t>(fusion_.views[kOut].data) % s_.ports[kOut].size == 0;
  }

  const KernelTable& table_;
  const Fusion& fusion_;
  const Chain& chain_;
  IterationSpaceOf<kFusedSlots>& space_;
  Script& s_;
  Index widest_ = 1;
  int leg_count_ = 0;
  int scratch_count_ = 0;        // About how many of those buffers are in use.
  int free_after_[kMaxBuffers];  // The last step that needs each buffer.
};

}  // namespace

void make_script(const KernelTable& table, Fusion& fusion, Script& script) {
  Writer(table, fusion, script).write();
}

}  // namespace lanewise::detail
