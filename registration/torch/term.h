// Tensors and numbers in formulas that run on our own ops, one at a time or as a fused program.
#pragma once

#include <c10/util/FunctionRef.h>

#include "registration/torch/overloads.h"

namespace lanewise::torch_adapter {

// Each operator needs a tensor on at least one side.
struct Term {
  Term(c10::IValue given) : value(std::move(given)) {}
  Term(at::Tensor tensor) : value(std::move(tensor)) {}
  Term(int number) : value(number) {}
  Term(double number) : value(number) {}

  bool is_number() const { return value.isScalar(); }
  const at::Tensor& tensor() const { return value.toTensor(); }

  c10::IValue value;  // Inside in_one_pass, the result of an operator is its name in the program.
};

Term apply(Op op, std::initializer_list<Term> operands);

// Runs a formula as one fused program, in which copy is a cast to the dtype that a string names.
// Its last operator gives the result, every other one must be used, and no number may be symbolic.
Term in_one_pass(c10::function_ref<Term()> formula);

#define LANEWISE_TERM_OPERATOR(symbol, op) \
  inline Term operator symbol(const Term& a, const Term& b) { return apply(Op::op, {a, b}); }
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
  if (!a.is_number() || !b.is_number()) return apply(Op::sub, {a, b});
  return c10::IValue(a.value.toScalar().toSymFloat() - b.value.toScalar().toSymFloat());
}

inline Term operator-(const Term& a) { return a * -1; }

inline Term where(const Term& condition, const Term& a, const Term& b) {
  return apply(Op::where, {condition, a, b});
}

inline Term pow(const Term& a, const Term& b) { return apply(Op::pow, {a, b}); }
inline Term size_of(const Term& a) { return apply(Op::absdiff, {a, 0}); }
inline Term is_nan(const Term& a) { return apply(Op::ne, {a, a}); }

}  // namespace lanewise::torch_adapter
