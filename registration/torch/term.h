// Tensors and numbers in formulas that run on our own ops.
#pragma once

#include "registration/torch/overloads.h"

namespace lanewise::torch_adapter {

// Each operator needs a tensor on at least one side.
struct Term {
  Term(c10::IValue given) : value(std::move(given)) {}
  Term(at::Tensor tensor) : value(std::move(tensor)) {}
  Term(int number) : value(number) {}

  bool is_tensor() const { return value.isTensor(); }
  const at::Tensor& tensor() const { return value.toTensor(); }

  c10::IValue value;
};

#define LANEWISE_TERM_OPERATOR(symbol, op)                    \
  inline Term operator symbol(const Term& a, const Term& b) { \
    return call(Op::op, {a.value, b.value});                  \
  }
LANEWISE_TERM_OPERATOR(+, add)
LANEWISE_TERM_OPERATOR(*, mul)
LANEWISE_TERM_OPERATOR(/, div)
LANEWISE_TERM_OPERATOR(==, eq)
LANEWISE_TERM_OPERATOR(!=, ne)
LANEWISE_TERM_OPERATOR(<, lt)
LANEWISE_TERM_OPERATOR(<=, le)
LANEWISE_TERM_OPERATOR(>, gt)
LANEWISE_TERM_OPERATOR(>=, ge)
LANEWISE_TERM_OPERATOR(&, logical_and)
LANEWISE_TERM_OPERATOR(|, logical_or)
#undef LANEWISE_TERM_OPERATOR

// This one also takes two real numbers.
inline Term operator-(const Term& a, const Term& b) {
  if (a.is_tensor() || b.is_tensor()) return call(Op::sub, {a.value, b.value});
  return c10::IValue(a.value.toScalar().toSymFloat() - b.value.toScalar().toSymFloat());
}

inline Term operator-(const Term& a) { return a * -1; }

inline Term where(const Term& condition, const Term& a, const Term& b) {
  return call(Op::where, {condition.value, a.value, b.value});
}

inline Term pow(const Term& a, const Term& b) { return call(Op::pow, {a.value, b.value}); }

}  // namespace lanewise::torch_adapter
