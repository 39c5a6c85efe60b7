// The logical ops on the bits of any real dtype, so that one kernel serves each size. Bytes take
// the kernels of bool, which test four at a time.
#pragma once

#include "detail/op_table.h"
#include "kernels/cuda/thread.h"
#include "kernels/functors/functor.h"

namespace lanewise::detail::gpu {

class Logical : public Functor {
 public:
  Logical(Op op, DType dtype)
      : nonzero_(~uint64_t{0} >> (64 - 8 * size_of(dtype) + (is_float(dtype) ? 1 : 0))),
        if_one_(op != Op::logical_and),
        if_both_(op != Op::logical_xor) {}

  template <class Word>
  LANEWISE_THREAD bool operator()(Word a, Word b) const {
    const bool x = (a & static_cast<Word>(nonzero_)) != 0;
    const bool y = (b & static_cast<Word>(nonzero_)) != 0;
    return (if_one_ & (x != y)) | (if_both_ & x & y);
  }

 private:
  uint64_t nonzero_;  // The bits that make an element true: all but a float's sign.
  bool if_one_, if_both_;
};

}  // namespace lanewise::detail::gpu
