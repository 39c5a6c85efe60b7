// Fused programs in the compact build: a few elements at a time go through every step.
#include "kernels/program.h"

#include <atomic>

#include "kernels/compact/arm_double.h"
#include "kernels/compact/schedule.h"
#include "kernels/cpu/device.h"
#include "kernels/cpu/threads.h"
#include "kernels/selected.h"

namespace lanewise::detail {
namespace {

using compact::StridedRow;

struct Buffer {
  StridedRow line(Index pitch) { return {reinterpret_cast<char*>(words), pitch}; }

  uint64_t words[4];
};

class Pieces {
 public:
  Pieces(const ScheduleOf<kFusedSlots>& schedule, const FusedViews& views)
      : program_(schedule.program), space_(schedule.space), views_(views), pitch_(schedule.pitch) {}

  // Runs every step on the elements from this position on, and leaves the output in results().
  // Returns a step whose divisor held a 0, or −1.
  int run(Index position, Index end) {
    const auto* dims = space_.dims;
    count = smaller(smaller(kSizeOf<Buffer> / pitch_, end - position),
                    dims[0].size - position % dims[0].size);
    for (int slot = 0; slot < program_.slot_count(); ++slot) {
      StridedRow& line = tensors[slot];
      line = {static_cast<char*>(const_cast<void*>(views_[slot].data)), dims[0].stride[slot]};
      for (Index rest = position, d = 0; rest != 0; rest /= dims[d++].size) {
        line.data += rest % dims[d].size * dims[d].stride[slot];
      }
    }
    for (int index = 0; index < program_.count; ++index) {
      if (!run_step(index)) return index;
    }
    return -1;
  }

  StridedRow results() const { return latest_.line(pitch_); }

  void store_outputs() const {
    for (int output = 0; output < program_.ending.output_count(); ++output) {
      const Step& step = program_.steps[program_.ending.outputs[output]];
      const StridedRow from = step.holder < 0 ? results() : held_[step.holder].line(pitch_);
      const StridedRow& to = tensors[program_.slot_of_output(output)];
      for (Index i = 0; i < count; ++i)
        __builtin_memcpy(to.data + i * to.stride, from.data + i * from.stride,
                         size_of(step.dtype()));
    }
  }

  Index count = 0;
  StridedRow tensors[kFusedSlots];

 private:
  StridedRow read(const Source& source, int index, CastPath cast_path, Buffer& buffer) const {
    StridedRow line{reinterpret_cast<char*>(const_cast<uint64_t*>(
                        program_.numbers + (source.kind == Source::number ? source.index : 0))),
                    0};
    if (source.kind == Source::input) line = tensors[1 + source.index];
    if (source.kind == Source::result)
      line = (source.index + 1 == index ? latest_ : held_[program_.steps[source.index].holder])
                 .line(pitch_);
    DType dtype = source.dtype;
    for (const DType next : {cast_path.via, cast_path.loop}) {
      if (next == dtype) continue;
      const StridedRow to = buffer.line(line.stride == 0 ? 0 : pitch_);
      compact::converter_for(dtype, next)(to, line, line.stride == 0 ? 1 : count);
      line = to;
      dtype = next;
    }
    return line;
  }

  bool has_zero(StridedRow line, DType dtype) const {
    const uint64_t zero = 0;
    for (Index i = 0; i < count; ++i) {
      if (__builtin_memcmp(line.data + i * line.stride, &zero, size_of(dtype)) == 0) return true;
    }
    return false;
  }

  bool run_step(int index) {
    const Step& step = program_.steps[index];
    const SelectedOp op(step.config.row);
    const auto computed = [&](DType loop) {
      return is_16_bit_float(loop) && !op.is(Op::copy) && !op.selects() ? DType::float32 : loop;
    };
    const CastPath* paths = step.config.cast_paths;
    const StridedRow out = results();
    Rows rows{{out.data, out.stride, 0}, {}, {}, {}, count, 1, false};
    for (int slot = kLeft; slot <= op.arity(); ++slot) {
      const CastPath path{paths[slot].via, computed(paths[slot].loop)};
      const StridedRow line =
          read(step.sources[slot - kLeft], index, path, operands_[slot - kLeft]);
      rows[slot] = {line.data, line.stride, 0};
    }
    if (step.checks_divisor && has_zero(compact::line_of(rows.right), paths[kRight].loop))
      return false;

    const Signature signature = step.config.signature(op.arity());
    const DType made = computed(paths[kOut].loop);
    if (op.is(Op::copy)) {
      compact::converter_for(made, made)(out, compact::line_of(rows.left), count);
    } else if (!compact::run_dense(compact::dense_loops_for(step.config.row, signature), rows)) {
      compact::Arguments arguments{step.config.params, {}};
      if (op.is(Family::closeness)) arguments.is_close.emplace(step.config.params);
      compact::loop_for(step.config.row, signature)(rows, arguments);
    }
    if (made != step.dtype()) compact::converter_for(made, step.dtype())(out, out, count);
    if (step.holder >= 0) held_[step.holder] = latest_;
    return true;
  }

  const ParsedProgram& program_;
  const FusedSpace& space_;
  const FusedViews& views_;
  Index pitch_;
  mutable Buffer latest_{}, held_[kMaxHeld], operands_[kMaxOperands];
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
    for (Index i = 0; i < pieces.count; ++i) {
      uint64_t word = 0;
      __builtin_memcpy(&word, values.data + i * values.stride, size_of(s_.program.last().dtype()));
      total_ = any.add(total_, word);
    }
    return kind() >= Reduction::any && (any.finish(total_) != 0) == (kind() == Reduction::any) &&
           s_.program.may_stop_early();
  }

  // Writes the result, and starts again.
  [[gnu::noinline]] void finish(const StridedRow& out, DType dtype) {
    const AnyReduction any = reduction();
    uint64_t word = any.finish(std::exchange(total_, any.start()));
    const DType made = params().made_dtype();
    if (made == dtype) {
      __builtin_memcpy(out.data, &word, size_of(dtype));
    } else {
      compact::converter_for(made, dtype)(out, {reinterpret_cast<char*>(&word), 0}, 1);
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

}  // namespace

Status CpuDevice::run(const ParsedProgram& program, const FusedViews& views, Sink sink,
                      FusedSpace& space) const {
  return execute({table_, program, views, sink, space}, views, sink);
}

Status CpuDevice::execute(const ScheduleOf<kFusedSlots>& schedule, const FusedViews& views,
                          Sink sink) const {
  std::atomic<int> zero_divisor{-1};
  const Index values = schedule.values;
  in_parallel(context_, schedule.space.count / values, kGrain / values + 1,
              [&](Index begin, Index end) {
                Pieces pieces(schedule, views);
                Total total(schedule);
                for (Index position = begin * values; position < end * values;) {
                  const Index last = (reduces(sink) ? position / values + 1 : end) * values;
                  if (const int index = pieces.run(position, last); index >= 0)
                    return zero_divisor.store(index, std::memory_order_relaxed);
                  position += pieces.count;
                  if (!reduces(sink)) {
                    pieces.store_outputs();
                  } else if (total.add(pieces) || position == last) {
                    total.finish(pieces.tensors[kOut], views[kOut].dtype);
                    position = last;
                  }
                }
              });
  const int index = zero_divisor.load(std::memory_order_relaxed);
  return index < 0 ? Status() : refuse_zero_divisor(schedule.program, index);
}

}  // namespace lanewise::detail
