// Vectors of any width. Each header beside this one has the intrinsics of one instruction set, and
// portable.h and narrow.h explain their names.
#pragma once

#include "kernels/core/element.h"

namespace lanewise::detail::LANEWISE_ISA {

template <class T, int kBytes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using): GCC needs it
};

template <class T, int kBytes>
using Vector = typename VectorOf<T, kBytes>::Type;

// These give the bound for NaN. An instruction set may have better overloads.
template <class V>
LANEWISE_INLINE V at_least(V x, V bound) {
  return x > bound ? x : bound;
}

template <class V>
LANEWISE_INLINE V at_most(V x, V bound) {
  return x < bound ? x : bound;
}

}  // namespace lanewise::detail::LANEWISE_ISA
