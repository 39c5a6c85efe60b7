// Fused programs in the compact build: a few elements at a time go through every step.
#include "kernels/program.h"

#include <atomic>

#include "kernels/compact/arm_double.h"
#include "kernels/compact/quantized_loops.h"
#include "kernels/compact/schedule.h"
#include "kernels/cpu/device.h"
#include "kernels/cpu/threads.h"
#include "kernels/selected.h"

namespace lanewise::detail {
namespace {

using compact::StridedRow;
using selected::kHasQuantization;

class Pieces {
 public:
  // There is a table if the schedule has a lookup.
  Pieces(const ScheduleOf<kFusedSlots>& schedule, const FusedViews& views, uint8_t* table)
      : s_(schedule), program_(schedule.program), views_(views), table_(table) {}

  // Runs every step on the elements from this position on. Returns a step whose divisor held a 0,
  // or −1.
  int run(Index position, Index end) {
    const auto* dims = s_.space.dims;
    for (int slot = 0; slot < program_.slot_count(); ++slot)
      tensors_[slot] = static_cast<char*>(const_cast<void*>(views_[slot].data));
    for (Index rest = position, d = 0; rest != 0; rest /= dims[d++].size) {
      const Index along = rest % dims[d].size;
      for (int slot = 0; slot < program_.slot_count(); ++slot)
        tensors_[slot] += along * dims[d].stride[slot];
    }
    const Index col = position % dims[0].size;
    if (kHasQuantization && table_ != nullptr &&
        (pitch_ == 0 || (col == 0 && s_.has_table_per_row)))
      fill_table();
    cols_ = smaller(end - position, dims[0].size - col);
    rows_ = 1;
    const Index most = share_pool(s_.pitch);
    if (!s_.is_one_loop) {
      cols_ = smaller(cols_, most);
    } else if (cols_ == dims[0].size && !s_.has_table_per_row) {
      rows_ = smaller(dims[1].size - position / cols_ % dims[1].size, (end - position) / cols_);
    }
    return run_steps(0, program_.count - 1);
  }

  Index count() const { return cols_ * rows_; }
  char* out() const { return tensors_[kOut]; }
  StridedRow results() const { return compact::line_of(result_of(program_.count - 1)); }

  void store_outputs() const {
    for (int output = 0; !s_.writes_out && output < program_.ending.output_count(); ++output) {
      const int index = program_.ending.outputs[output];
      const Place from = result_of(index);
      const Place to = tensor(program_.slot_of_output(output));
      for (Index i = 0; i < cols_; ++i)
        __builtin_memcpy(to.data + i * to.stride, from.data + i * from.stride,
                         size_of(program_.steps[index].dtype()));
    }
  }

 private:
  static constexpr Index kPoolBytes = 320;

  // The pool has a buffer for the latest result, one for each holder, and unless all values are
  // bytes one for each operand. Returns how many values each takes.
  Index share_pool(Index pitch) {
    pitch_ = pitch;
    buffer_bytes_ = kPoolBytes / (1 + s_.holders + (pitch > 1 ? kMaxOperands : 0)) & -8;
    return buffer_bytes_ / pitch;
  }

  Place buffer(int index) const { return {pool_ + index * buffer_bytes_, pitch_, 0}; }

  Place tensor(int slot) const {
    return {tensors_[slot], s_.space.dims[0].stride[slot], s_.space.dims[1].stride[slot]};
  }

  [[gnu::noinline]] Place result_of(int index) const {
    if (s_.writes_out && index + 1 == program_.count && keys_ == nullptr) return tensor(kOut);
    return buffer(1 + program_.steps[index].holder);
  }

  [[gnu::noinline]] Place place_of(const Source& source) const {
    if (kHasQuantization && keys_ != nullptr && source.is(s_.lookup.key)) return {keys_, 1, 0};
    if (source.kind == Source::result) return result_of(source.index);
    if (source.kind == Source::input) return tensor(1 + source.index);
    return {reinterpret_cast<char*>(const_cast<uint64_t*>(program_.numbers + source.index)), 0, 0};
  }

  // By member, since clearing it first would be a call.
  LANEWISE_ALWAYS_INLINE Rows rows_for(const Place& out) const {
    Rows rows;
    rows.out = rows.right = rows.third = out;
    rows.cols = cols_;
    rows.rows = rows_;
    return rows;
  }

  void convert(const Place& to, DType to_dtype, const Place& from, DType from_dtype) const {
    compact::converter_for(from_dtype, to_dtype)(compact::line_of(to), compact::line_of(from),
                                                 to.stride == 0 ? 1 : cols_);
  }

  // Each entry is its own key until it is computed.
  void fill_table() {
    const Index most = share_pool(s_.lookup_pitch);
    rows_ = 1;
    for (Index first = 0; first < kTableEntries; first += cols_) {
      cols_ = smaller(most, kTableEntries - first);
      keys_ = reinterpret_cast<char*>(table_ + first);
      for (Index i = 0; i < cols_; ++i) table_[first + i] = first + i;
      run_steps(s_.lookup.first, s_.lookup.last);
      const Place results = result_of(s_.lookup.last);
      for (Index i = 0; i < cols_; ++i) keys_[i] = results.data[i * results.stride];
    }
    keys_ = nullptr;
  }

  int run_steps(int first, int last) {
    for (int index = first; index <= last; ++index) {
      if (kHasQuantization && index == s_.lookup.first && keys_ == nullptr) {
        index = look_up();
      } else if (kHasQuantization && holds(s_.absorbed, index)) {
        // It passes its bytes on.
        const Source& bytes = program_.steps[index].sources[0];
        if (!is_at_hand(index))
          convert(result_of(index), bytes.dtype, place_of(bytes), bytes.dtype);
      } else if (kHasQuantization && holds(s_.quantized_ops, index)) {
        index = run_quantized_op(index);
      } else if (kHasQuantization && program_.steps[index].config.params.is_simple) {
        run_simple_step(index);
      } else if (!run_step(index)) {
        return index;
      }
    }
    return -1;
  }

  // Whether no step overwrites what an absorbed one reads, before the op that absorbs it runs.
  bool is_at_hand(int index) const {
    const Step* step = program_.steps + index;
    return step->sources[0].kind == Source::input || step->last_reader == index + 1 ||
           (step->last_reader == index + 2 && holds(s_.absorbed, index + 1) &&
            step[1].last_reader == index + 2);
  }

  // These two return their last step.
  [[gnu::noinline]] int look_up() const {
    Rows rows = rows_for(result_of(s_.lookup.last));
    rows.left = place_of(s_.lookup.key);
    compact::look_up(table_, rows);
    return s_.lookup.last;
  }

  [[gnu::noinline]] int run_quantized_op(int index) const {
    QuantizedOp op;
    op.read(program_, index);
    char zero = 0;
    Rows rows = rows_for(result_of(op.last));
    for (int i = 0; i < 2; ++i) {
      const int from = op.dequantized[i];  // NOLINT(bugprone-signed-char-misuse): it is a number.
      rows[kLeft + i] = from < 0           ? Place{&zero, 0, 0}
                        : is_at_hand(from) ? place_of(program_.steps[from].sources[0])
                                           : result_of(from);
    }
    compact::run_quantized_op(op, rows);
    return op.last;
  }

  [[gnu::noinline]] void run_simple_step(int index) const {
    const Step& step = program_.steps[index];
    const Source& source = step.sources[0];
    Rows rows = rows_for(result_of(index));
    if (step.op == Op::dequantize) {
      rows.left = place_of(source);
      return compact::dequantize(step.config.params, source.dtype, rows);
    }
    rows.left = read(source, step.config.cast_paths[kLeft], buffer(s_.holders + kLeft));
    compact::quantize(step.config.params, rows);
  }

  Place read(const Source& source, CastPath cast_path, Place spare) const {
    Place place = place_of(source);
    if (place.stride == 0) spare.stride = 0;
    DType dtype = source.dtype;
    for (const DType next : {cast_path.via, cast_path.loop}) {
      if (next != dtype)
        convert(spare, next, std::exchange(place, spare), std::exchange(dtype, next));
    }
    return place;
  }

  bool has_zero(StridedRow line, DType dtype) const {
    const uint64_t zero = 0;
    for (Index i = 0; i < cols_; ++i) {
      if (__builtin_memcmp(line.data + i * line.stride, &zero, size_of(dtype)) == 0) return true;
    }
    return false;
  }

  static DType computed(SelectedOp op, DType loop) {
    return is_16_bit_float(loop) && !op.is(Op::copy) && !op.selects() ? DType::float32 : loop;
  }

  // In a frame of its own, which a deep loop then does not lie under.
  [[gnu::noinline]] bool find_operands(int index, DType made, Rows& rows) const {
    const Step& step = program_.steps[index];
    const SelectedOp op(step.config.row);
    const CastPath* paths = step.config.cast_paths;
    rows = rows_for(made == step.dtype() ? result_of(index) : buffer(1 + step.holder));
    for (int slot = kLeft; slot <= op.arity(); ++slot) {
      rows[slot] =
          read(step.sources[slot - kLeft], {paths[slot].via, computed(op, paths[slot].loop)},
               buffer(s_.holders + slot));
    }
    return !step.checks_divisor || !has_zero(compact::line_of(rows.right), paths[kRight].loop);
  }

  LANEWISE_ALWAYS_INLINE bool run_step(int index) {
    const Step& step = program_.steps[index];
    const SelectedOp op(step.config.row);
    const DType made = computed(op, step.config.cast_paths[kOut].loop);
    Rows rows;
    if (!find_operands(index, made, rows)) return false;
    const Signature signature = step.config.signature(op.arity());
    if (op.is(Op::copy)) {
      convert(rows.out, made, rows.left, made);
    } else if (!compact::run_dense(compact::dense_loops_for(step.config.row, signature), rows)) {
      compact::Arguments arguments{step.config.params, std::nullopt};
      if (op.is(Family::closeness)) arguments.is_close.emplace(step.config.params);
      compact::loop_for(step.config.row, signature)(rows, arguments);
    }
    if (made != step.dtype()) convert(result_of(index), step.dtype(), rows.out, made);
    return true;
  }

  const ScheduleOf<kFusedSlots>& s_;
  const ParsedProgram& program_;
  const FusedViews& views_;
  uint8_t* table_;
  char* keys_ = nullptr;  // While the table is filled.
  Index cols_ = 0, rows_ = 0;
  Index pitch_ = 0, buffer_bytes_ = 0;
  char* tensors_[kFusedSlots];
  alignas(8) mutable char pool_[kPoolBytes];
};

// A reduction, one value after the other. allclose and equal are `all` of their results.
class Total {
 public:
  explicit Total(const ScheduleOf<kFusedSlots>& schedule)
      : s_(schedule), total_(reduction().start()) {}

  // Returns whether no further value can matter.
  [[gnu::noinline]] bool add(const Pieces& pieces) {
    const AnyReduction any = reduction();
    const StridedRow values = pieces.results();
    for (Index i = 0; i < pieces.count(); ++i) {
      uint64_t word = 0;
      __builtin_memcpy(&word, values.data + i * values.stride, size_of(s_.program.last().dtype()));
      total_ = any.add(total_, word);
    }
    return kind() >= Reduction::any && (any.finish(total_) != 0) == (kind() == Reduction::any) &&
           s_.program.may_stop_early();
  }

  // Writes the result, and starts again.
  [[gnu::noinline]] void finish(char* out, DType dtype) {
    const AnyReduction any = reduction();
    uint64_t word = any.finish(std::exchange(total_, any.start()));
    const DType made = params().made_dtype();
    if (made == dtype) {
      __builtin_memcpy(out, &word, size_of(dtype));
    } else {
      compact::converter_for(made, dtype)({out, 0}, {reinterpret_cast<char*>(&word), 0}, 1);
    }
  }

 private:
  Reduction kind() const {
    const Reduction own = s_.program.ending.reduction;
    return own == Reduction::none ? Reduction::all : own;
  }
  ReductionParams params() const {
    return reduction_params(kind(), s_.program.last().dtype(), s_.values);
  }
  [[gnu::noinline]] AnyReduction reduction() const { return AnyReduction(params()); }

  const ScheduleOf<kFusedSlots>& s_;
  AnyReduction::Total total_;
};

// Of the outputs from `begin` to `end`. Returns what Pieces::run does.
[[gnu::noinline]] int run_pieces(const ScheduleOf<kFusedSlots>& schedule, const FusedViews& views,
                                 bool reduces, Index begin, Index end, uint8_t* table) {
  const Index values = schedule.values;
  Pieces pieces(schedule, views, table);
  Total total(schedule);
  for (Index position = begin * values; position < end * values;) {
    const Index last = (reduces ? position / values + 1 : end) * values;
    if (const int index = pieces.run(position, last); index >= 0) return index;
    position += pieces.count();
    if (!reduces) {
      pieces.store_outputs();
    } else if (total.add(pieces) || position == last) {
      total.finish(pieces.out(), views[kOut].dtype);
      position = last;
    }
  }
  return -1;
}

// In a frame of its own, so that other programs are spared the table's stack.
[[gnu::noinline]] int run_with_table(const ScheduleOf<kFusedSlots>& schedule,
                                     const FusedViews& views, Index begin, Index end) {
  uint8_t table[kTableEntries];
  return run_pieces(schedule, views, false, begin, end, table);
}

}  // namespace

Status CpuDevice::run(const ParsedProgram& program, const FusedViews& views, Sink sink,
                      FusedSpace& space) const {
  return execute({table_, program, views, sink, space}, views, sink);
}

Status CpuDevice::execute(const ScheduleOf<kFusedSlots>& schedule, const FusedViews& views,
                          Sink sink) const {
  std::atomic<int> zero_divisor{-1};
  const Index values = schedule.values;
  in_parallel(
      context_, schedule.space.count / values, kGrain / values + 1, [&](Index begin, Index end) {
        const int index = kHasQuantization && schedule.lookup.exists()
                              ? run_with_table(schedule, views, begin, end)
                              : run_pieces(schedule, views, reduces(sink), begin, end, nullptr);
        if (index >= 0) zero_divisor.store(index, std::memory_order_relaxed);
      });
  const int index = zero_divisor.load(std::memory_order_relaxed);
  return index < 0 ? Status() : refuse_zero_divisor(schedule.program, index);
}

}  // namespace lanewise::detail
