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
    for (int slot = 0; slot <= program_.input_count; ++slot) {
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

}  // namespace

Status CpuDevice::run(const ParsedProgram& program, const FusedViews& views, Sink sink,
                      FusedSpace& space) const {
  return execute({table_, program, views, sink, space}, views, sink);
}

Status CpuDevice::execute(const ScheduleOf<kFusedSlots>& schedule, const FusedViews& views,
                          Sink sink) const {
  const ParsedProgram& program = schedule.program;
  const int size = size_of(views[kOut].dtype);
  constexpr auto kRelaxed = std::memory_order_relaxed;
  std::atomic<bool> all_true{true};
  std::atomic<int> zero_divisor{-1};
  in_parallel(context_, schedule.space.count, kGrain, [&](Index position, Index end) {
    for (Pieces pieces(schedule, views); position < end; position += pieces.count) {
      if (const int index = pieces.run(position, end); index >= 0)
        return zero_divisor.store(index, kRelaxed);
      const StridedRow& out = pieces.tensors[kOut];
      for (Index i = 0; i < pieces.count; ++i) {
        const char* result = pieces.results().data + i * pieces.results().stride;
        if (!reduces(sink)) {
          __builtin_memcpy(out.data + i * out.stride, result, size);
        } else if (load<uint8_t>(result) == 0) {
          all_true.store(false, kRelaxed);
        }
      }
      if (!all_true.load(kRelaxed) && program.may_stop_early()) break;
    }
  });
  if (const int index = zero_divisor.load(kRelaxed); index >= 0)
    return refuse_zero_divisor(program, index);
  if (reduces(sink)) store(const_cast<void*>(views[kOut].data), all_true.load(kRelaxed));
  return {};
}

}  // namespace lanewise::detail
