// The kernel for complex calls of any layout, with one element for each thread at a time.
#pragma once

#include "kernels/cuda/two_pass.h"

namespace lanewise::detail::gpu {

class ComplexThread : public TwoPassThread {
 public:
  using TwoPassThread::TwoPassThread;
  struct Shared {};

  LANEWISE_THREAD bool step(uint64_t /*phase*/, Shared& /*shared*/) const {
    unsigned round = 0;
    for (uint64_t position = begin_ + thread_; position < end_; position += kThreads) {
      // See Note [The verdict].
      if (launch_.reduces && round++ % kChunksPerLook == 0 && is_refuted(launch_.out.data)) break;
      const uint64_t at[] = {position};
      Parts in[kMaxOperands];
      LANEWISE_UNROLLED
      for (int i = 0; i < kMaxOperands; ++i) in[i] = read_parts(launch_.in[i], at);
      Parts result = launch_.dtype == DType::complex64 ? compute<float>(in) : compute<double>(in);
      if (launch_.reduces) {
        if (result.words[0] == 0) refute(launch_.out.data);
        continue;
      }
      convert_along(launch_.out.path, result.words);
      LANEWISE_ROLLED
      for (int part = 0; part < launch_.out.parts; ++part) {
        const uint64_t word[] = {part == 0 ? result.words[0] : result.words[1]};
        deliver(launch_.out, at, word, 0, part);
      }
    }
    return false;
  }

 private:
  struct Parts {
    uint64_t words[2];
  };

  LANEWISE_THREAD static Parts read_parts(const StridedTensor& in, const uint64_t (&at)[1]) {
    uint64_t re[1];
    uint64_t im[1];
    fetch(in, at, re, 0);
    fetch(in, at, im, 1);
    Parts parts{{re[0], im[0]}};
    convert_along(in.path, parts.words);
    return parts;
  }

  template <class T>
  LANEWISE_THREAD Parts compute(const Parts (&in)[kMaxOperands]) const {
    const auto number = [&in](int i) {
      return Complex<T>{from_word<T>(in[i].words[0]), from_word<T>(in[i].words[1])};
    };
    Parts parts{};
    with_index<kRowCount>(launch_.row, [&](auto row) {
      constexpr int kRow = decltype(row)::value;
      using F = FunctorOf<kRow>;
      if constexpr (kOpInfos[kRow].has_loop(kRealDTypeCount) && first_row_like<kRow>() == kRow) {
        const auto result =
            evaluate_first(launch_.functor.as<F>(), number(0), number(1), number(2));
        if constexpr (kGivesBool<F>) {
          parts = {{result, 0}};
        } else {
          parts = {{bits_of(result.re), bits_of(result.im)}};
        }
      }
    });
    return parts;
  }
};

}  // namespace lanewise::detail::gpu
