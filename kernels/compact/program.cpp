// Fused programs in the compact build: a few elements at a time go through every link.
#include "kernels/program.h"

#include <atomic>

#include "kernels/compact/arm_double.h"
#include "kernels/compact/loops.h"
#include "kernels/cpu/device.h"
#include "kernels/cpu/threads.h"
#include "kernels/selected.h"

namespace lanewise::detail {
namespace {

using compact::StridedRow;

constexpr Index kPiece = 8;

struct Buffer {
  StridedRow line() { return {reinterpret_cast<char*>(words), sizeof(words[0])}; }

  uint64_t words[kPiece];
};

class Pieces {
 public:
  explicit Pieces(const Fusion& fusion) : fusion_(fusion), chain_(fusion.chain) {}

  // Runs every link on the elements from this position on, and leaves the output in results().
  // Returns a link whose divisor held a 0, or −1.
  int run(Index position, Index end) {
    const auto* dims = fusion_.space.dims;
    count = smaller(smaller(kPiece, end - position), dims[0].size - position % dims[0].size);
    for (int slot = 0; slot <= chain_.input_count; ++slot) {
      StridedRow& line = tensors[slot];
      line = {static_cast<char*>(const_cast<void*>(fusion_.views[slot].data)),
              dims[0].stride[slot]};
      for (Index rest = position, d = 0; rest != 0; rest /= dims[d++].size) {
        line.data += rest % dims[d].size * dims[d].stride[slot];
      }
    }
    for (int index = 0; index < chain_.count; ++index) {
      if (!run_link(index)) return index;
    }
    return -1;
  }

  Buffer& results() { return latest_; }

  Index count = 0;
  StridedRow tensors[kFusedSlots];

 private:
  StridedRow read(const Source& source, int index, CastPath cast_path, Buffer& buffer) const {
    StridedRow line{reinterpret_cast<char*>(const_cast<uint64_t*>(&source.bits)), 0};
    if (source.kind == Source::input) line = tensors[1 + source.index];
    if (source.kind == Source::result)
      line =
          (source.index + 1 == index ? latest_ : held_[chain_.links[source.index].holder]).line();
    DType dtype = source.dtype;
    for (const DType next : {cast_path.via, cast_path.loop}) {
      if (next == dtype) continue;
      const StridedRow to{buffer.line().data, line.stride == 0 ? 0 : buffer.line().stride};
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

  template <class T>
  void take_square_roots(StridedRow from) {
    for (Index i = 0; i < count; ++i) {
      store(&latest_.words[i], square_root(load<T>(from.data + i * from.stride)));
    }
  }

  bool run_link(int index) {
    const Link& link = chain_.links[index];
    const OpInfo& row = selected::row_at(link.config.row);
    const bool has_loop = link.action == Action::loop;
    const auto computed = [&](DType loop) {
      return has_loop && is_16_bit_float(loop) && !row.selects() ? DType::float32 : loop;
    };
    const CastPath* cast_paths = link.config.cast_paths;
    const StridedRow out = latest_.line();
    compact::StridedRows lines = {out};
    for (int slot = kLeft; slot <= row.inputs; ++slot) {
      const CastPath cast_path{cast_paths[slot].via, computed(cast_paths[slot].loop)};
      lines[slot] = read(link.sources[slot - kLeft], index, cast_path, operands_[slot - kLeft]);
    }
    if (link.checks_divisor && has_zero(lines[kRight], cast_paths[kRight].loop)) return false;

    const DType made = computed(cast_paths[kOut].loop);
    if (has_loop) {
      compact::Arguments arguments{link.config.params, {}};
      if (selected::is(row, Family::closeness)) arguments.is_close.emplace(link.config.params);
      const Signature types{cast_paths[row.inputs == 3 ? kRight : kLeft].loop,
                            cast_paths[row.inputs].loop};
      compact::loop_for(link.config.row, types)(lines, count, arguments);
    } else if (link.action == Action::cast) {
      compact::converter_for(made, made)(out, lines[kLeft], count);
    } else if (made == DType::float32) {
      take_square_roots<float>(lines[kLeft]);
    } else {
      take_square_roots<double>(lines[kLeft]);
    }
    if (made != link.dtype()) compact::converter_for(made, link.dtype())(out, out, count);
    if (link.holder >= 0) held_[link.holder] = latest_;
    return true;
  }

  const Fusion& fusion_;
  const Chain& chain_;
  mutable Buffer latest_{}, held_[kMaxHeld], operands_[kMaxOperands];
};

}  // namespace

Status CpuDevice::fuse(Fusion& fusion) const {
  if (fusion.space.rank == 0) fusion.space.dims[0] = {1, {}};
  const Chain& chain = fusion.chain;
  const int size = size_of(fusion.views[kOut].dtype);
  constexpr auto kRelaxed = std::memory_order_relaxed;
  std::atomic<bool> all_true{true};
  std::atomic<int> zero_divisor{-1};
  in_parallel(context_, fusion.space.count, kGrain, [&](Index position, Index end) {
    for (Pieces pieces(fusion); position < end; position += pieces.count) {
      if (const int index = pieces.run(position, end); index >= 0)
        return zero_divisor.store(index, kRelaxed);
      const StridedRow& out = pieces.tensors[kOut];
      for (Index i = 0; i < pieces.count; ++i) {
        const uint64_t& word = pieces.results().words[i];
        if (!chain.reduces) {
          __builtin_memcpy(out.data + i * out.stride, &word, size);
        } else if (load<uint8_t>(&word) == 0) {
          all_true.store(false, kRelaxed);
        }
      }
      if (!all_true.load(kRelaxed) && chain.may_stop_early()) break;
    }
  });
  if (const int index = zero_divisor.load(kRelaxed); index >= 0)
    return refuse_zero_divisor(chain, index);
  if (chain.reduces) store(const_cast<void*>(fusion.views[kOut].data), all_true.load(kRelaxed));
  return {};
}

}  // namespace lanewise::detail
