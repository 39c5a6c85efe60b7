// Runs a fused program on the CPU, a tile at a time, with the loops that the ops have by
// themselves.
#include <atomic>

#include "kernels/cpu/device.h"
#include "kernels/cpu/script.h"
#include "kernels/cpu/threads.h"

namespace lanewise::detail {
namespace {

// What the threads of a call share.
struct Outcome {
  std::atomic<bool> all_true{true};
  // By link. One index for all would need a compare-and-swap, which is a call to libgcc on aarch64.
  std::atomic<bool> has_met_zero[kMaxSteps] = {};
};

// Takes one thread's share of the tiles.
class Performer {
 public:
  Performer(const KernelTable& table, const Fusion& fusion, const Script& script, Outcome& outcome)
      : table_(table), fusion_(fusion), chain_(fusion.chain), s_(script), outcome_(outcome) {}

  void run(Index begin, Index end) {
    const bool may_stop = chain_.may_stop_early();
    seek(begin);
    for (Index tile = begin; tile < end; ++tile) {
      if (may_stop && !outcome_.all_true.load(std::memory_order_relaxed)) break;
      run_tile();
      col_ += s_.cols;
      if (col_ < dim(0).size) continue;
      col_ = 0;
      row_ += s_.rows;
      if (row_ >= dim(1).size) seek(tile + 1);
    }
    if (s_.streams) table_.copy_kernels->fence();
  }

 private:
  // Dense along its rows, which are `step` bytes apart.
  struct Value {
    char* data;
    Index step;
  };

  // The elements of a value. One that varies only from row to row is a single row itself.
  struct Size {
    Index cols, rows;
  };

  const DimOf<kFusedSlots>& dim(int d) const { return fusion_.space.dims[d]; }

  void seek(Index tile) {
    const auto take = [&tile](Index size, Index piece) {
      if (tile == 0) return Index{0};
      const Index pieces = (size + piece - 1) / piece;
      return std::exchange(tile, tile / pieces) % pieces * piece;
    };
    col_ = take(dim(0).size, s_.cols);
    row_ = take(dim(1).size, s_.rows);
    for (int slot = 0; slot <= chain_.input_count; ++slot) {
      origins_[slot] = static_cast<char*>(const_cast<void*>(fusion_.views[slot].data));
    }
    for (int d = 2; d < fusion_.space.rank; ++d) {
      const Index index = take(dim(d).size, 1);
      for (int slot = 0; slot <= chain_.input_count; ++slot)
        origins_[slot] += index * dim(d).stride[slot];
    }
  }

  Place in_memory(int slot) const {
    const Index stride = dim(0).stride[slot];
    const Index step = dim(1).stride[slot];
    return {origins_[slot] + col_ * stride + row_ * step, stride, step};
  }

  char* buffer(int index) { return arena_ + index * s_.buffer_bytes; }
  char* scratch(int which) { return buffer(s_.buffer_count + which); }

  void run_tile() {
    const Size tile{smaller(s_.cols, dim(0).size - col_), smaller(s_.rows, dim(1).size - row_)};
    sizes_[kAlongCols] = {s_.flat ? tile.cols * tile.rows : tile.cols, 1};
    sizes_[kAlongRows] = {tile.rows, 1};
    sizes_[kWhole] = tile;
    for (int slot = 1; slot <= chain_.input_count; ++slot) values_[slot - 1] = fetch(slot, tile);

    const Port& port = s_.ports[kOut];
    const Place out = in_memory(kOut);
    for (int index = 0; index < chain_.count; ++index) {
      const Line& line = s_.lines[index];
      if (line.buffer < 0) continue;
      values_[kMaxInputs + index] = {buffer(line.buffer), sizes_[line.extent].cols * line.size};
    }
    if (port.copy == nullptr) values_[kMaxInputs + chain_.count - 1] = {out.data, out.step};
    for (int index = 0; index < chain_.count; index = s_.lines[index].last_in_relay + 1) {
      const Line& line = s_.lines[index];
      if (line.last_in_relay > index) {
        run_register_block(line);
        continue;
      }
      const bool is_output = index + 1 == chain_.count && port.copy == nullptr;
      if (run_line(line, chain_.links[index].config.params, values_[kMaxInputs + index], is_output))
        continue;
      // Every tile still gets this far, so the link that is named does not depend on the threads.
      outcome_.has_met_zero[index].store(true);
      return;
    }
    if (port.copy == nullptr) return;

    const Extent extent = s_.lines[chain_.count - 1].extent;
    char* results = values_[kMaxInputs + chain_.count - 1].data;
    if (!chain_.reduces) {
      const Place from = as_tile(results, extent, port.size, tile);
      port.copy(
          {out.data, results, out.stride, out.step, from.stride, from.step, tile.cols, tile.rows});
    } else if (!table_.scans->all_true(results, sizes_[extent].cols * sizes_[extent].rows)) {
      outcome_.all_true.store(false);
    }
  }

  // A buffer's strides along the tile's columns and rows.
  Place as_tile(char* data, Extent extent, Index size, Size tile) const {
    if (extent == kSingle || extent == kAlongRows) return {data, 0, extent == kSingle ? 0 : size};
    return {data, size, extent == kWhole || s_.flat ? tile.cols * size : 0};
  }

  Value fetch(int slot, Size tile) {
    const Port& port = s_.ports[slot];
    const Place source = in_memory(slot);
    if (port.copy == nullptr) return {source.data, source.step};
    const Place to = as_tile(buffer(port.buffer), port.extent, port.size, tile);
    const Size size{to.stride == 0 ? 1 : tile.cols, to.step == 0 ? 1 : tile.rows};
    Staged& last = staged_[slot - 1];
    if (last.source != source.data || last.size.cols != size.cols || last.size.rows < size.rows) {
      last = {source.data, size};
      port.copy({to.data, source.data, to.stride, to.step, source.stride, source.step, size.cols,
                 size.rows});
    }
    return {to.data, to.step};
  }

  static void convert(Convert function, Value to, Index to_size, Value from, Index from_size,
                      Size size) {
    if (size.rows == 1 || (to.step == size.cols * to_size && from.step == size.cols * from_size))
      return function(to.data, from.data, size.cols * size.rows);
    for (Index row = 0; row < size.rows; ++row) {
      function(to.data + row * to.step, from.data + row * from.step, size.cols);
    }
  }

  // The steps alternate between the operand's scratch buffer and the spare, and end in the first.
  Place prepare(const Line& line, int operand) {
    const Use& use = line.uses[operand];
    Value value = use.value < 0
                      ? Value{reinterpret_cast<char*>(const_cast<uint64_t*>(&use.number)), 0}
                      : values_[use.value];
    int left = use.convert_count + (use.spread != nullptr ? 1 : 0);
    const auto next_buffer = [&] {
      return scratch(--left % 2 == 0 ? Script::kForOperands + operand : Script::kSpare);
    };
    for (int i = 0; i < use.convert_count; ++i) {
      const Value to{next_buffer(), sizes_[use.extent].cols * use.sizes[i + 1]};
      convert(use.converts[i], to, use.sizes[i + 1], value, use.sizes[i], sizes_[use.extent]);
      value = to;
    }
    const Index size = use.sizes[use.convert_count];
    const bool by_row = line.extent == kWhole && use.extent == kAlongRows;
    const Index step = use.extent == kWhole ? value.step : by_row ? size : 0;
    if (use.spread == nullptr)
      return {value.data, by_row || use.extent == kSingle ? 0 : size, step};
    const Size whole = sizes_[line.extent];
    char* to = next_buffer();
    use.spread(
        {to, value.data, size, whole.cols * size, 0, step, whole.cols, by_row ? whole.rows : 1});
    return {to, size, by_row ? whole.cols * size : 0};
  }

  // Returns false, and divides nothing, if a divisor is 0.
  bool run_line(const Line& line, const Params& params, Value result, bool is_output) {
    const Size size = sizes_[line.extent];
    const Value made = line.finish == nullptr
                           ? result
                           : Value{scratch(Script::kForLoop), size.cols * line.loop_size};
    Rows tile{{made.data, line.loop_size, made.step},
              prepare(line, 0),
              {},
              {},
              size.cols,
              size.rows,
              s_.streams && is_output && line.finish == nullptr};
    if (line.use_count > 1) tile.right = prepare(line, 1);
    if (line.use_count > 2) tile.third = prepare(line, 2);
    if (line.has_zero != nullptr && has_zero(line, tile.right)) return false;

    const auto is_seamless = [&size](Place place) {
      return place.step == size.cols * place.stride;
    };
    if (size.rows > 1 && is_seamless(tile.out) && is_seamless(tile.left) &&
        is_seamless(tile.right) && is_seamless(tile.third)) {
      tile.cols *= std::exchange(tile.rows, 1);
    }
    if (line.loop != nullptr) {
      line.loop(tile, params);
    } else {
      convert(line.unary, made, line.loop_size, {tile.left.data, tile.left.step}, tile.left.stride,
              size);
    }
    if (line.finish != nullptr) convert(line.finish, result, line.size, made, line.loop_size, size);
    return true;
  }

  void run_register_block(const Line& head) {
    MicroOp micro_ops[kMaxLegs];
    RegisterBlock block{micro_ops, head.leg_count, sizes_[head.extent].cols,
                        sizes_[head.extent].rows};
    bool is_one_row = true;
    for (int i = 0; i < block.count; ++i) {
      const auto [kind, line, operand, cell] = s_.micro_ops[head.first_leg + i];
      Place place{};
      if (cell >= 0) {
        place.data = cells_[cell];
      } else if (operand < 0) {
        place = {values_[kMaxInputs + line].data, head.size, values_[kMaxInputs + line].step};
      } else if (kind != MicroOp::square) {
        place = prepare(s_.lines[line], operand);
      }
      micro_ops[i] = {place.data, block.rows > 1 ? place.step : 0, place.stride != 0 ? -1 : 0,
                      kind};
      is_one_row &= place.step == block.cols * place.stride;
    }
    if (is_one_row) block.cols *= std::exchange(block.rows, 1);
    table_.scans->register_blocks[head.size / kSizeOf<double>](block);
  }

  bool has_zero(const Line& line, Place divisor) const {
    const Size size = sizes_[line.uses[1].extent];
    for (Index row = 0; row < size.rows; ++row) {
      if (line.has_zero(divisor.data + row * divisor.step, size.cols)) return true;
    }
    return false;
  }

  struct Staged {
    const char* source = nullptr;
    Size size{};
  };

  const KernelTable& table_;
  const Fusion& fusion_;
  const Chain& chain_;
  const Script& s_;
  Outcome& outcome_;
  char* origins_[kFusedSlots];  // Of the current plane of tiles.
  Index col_ = 0, row_ = 0;
  Size sizes_[4] = {{1, 1}};  // By Extent, in the current tile.
  Staged staged_[kMaxInputs];
  Value values_[kMaxValues];
  alignas(64) char cells_[kCellCount][RegisterBlock::kBlockBytes];
  alignas(64) char arena_[kArenaBytes];
};

}  // namespace

Status CpuDevice::fuse(Fusion& fusion) const {
  Script script;
  make_script(table_, fusion, script);
  Outcome outcome;
  in_parallel(context_, script.tile_count, script.grain, [&](Index begin, Index end) {
    Performer(table_, fusion, script, outcome).run(begin, end);
  });
  for (int index = 0; index < fusion.chain.count; ++index) {
    if (outcome.has_met_zero[index].load()) return refuse_zero_divisor(fusion.chain, index);
  }
  if (fusion.chain.reduces)
    store(const_cast<void*>(fusion.views[kOut].data), outcome.all_true.load());
  return {};
}

}  // namespace lanewise::detail
