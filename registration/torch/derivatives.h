// Each op's partial derivatives. One formula serves both modes of autograd, since the Jacobian of
// an elementwise op is diagonal.
#pragma once

#include <ATen/OpMathType.h>
#include <ATen/ops/scalar_tensor.h>

#include "registration/torch/term.h"

namespace lanewise::torch_adapter {

// Where a derivative is taken. What the Partial does not need may be missing.
struct Point {
  c10::IValue operands[detail::kMaxOperands];
  c10::IValue option;  // alpha, value or p.
  at::Tensor result;
  c10::SymDimVector source_sizes;  // Of masked_scatter.
};

// What a formula sees: the operands a, b and c, and the gradient or tangent g.
struct Terms {
  at::ScalarType type() const { return g.tensor().scalar_type(); }

  // The operand as a tensor, so that it can meet a number. Beside 16-bit floats it is float32.
  Term as_tensor(const Term& x) const {
    return x.is_number() ? at::scalar_tensor(x.value.toScalar(), at::toOpMathType(type())) : x;
  }

  // The same, in the dtype in which the op computed with it.
  Term floats(const Term& x) const {
    const at::Tensor given = as_tensor(x).tensor();
    return given.to(given.dim() == 0 ? at::toOpMathType(type()) : type());
  }

  Term scaled(const Term& x) const {
    const at::Scalar factor = option.value.toScalar();
    return !factor.isSymbolic() && factor.equal(1) ? x : x * option;
  }

  Term halved_at(const Term& tie) const { return where(tie, g / 2, g); }

  Term a, b, c, option, result, g;
  const Point& point;
};

// What a Partial reads of a Point: an operand by the bit of its index, or the result.
enum Need : uint8_t {
  kNothing = 0,
  kFirst = 1,
  kSecond = 2,
  kThird = 4,
  kResult = 8,
  kOthersIfUnchanged = 16,  // It can do without them, so an in-place op on one is no error.
};

struct Partial {
  // Multiplies a tangent or a gradient by the derivative. It leaves broadcasting to its caller.
  using Product = at::Tensor (*)(const Point&, const at::Tensor&);

  int needs = kNothing;
  Product forward = nullptr;   // Null where the derivative is 0.
  Product backward = nullptr;  // Null where `forward` serves.
};

// By operand.
using Partials = std::array<Partial, detail::kMaxOperands>;

Partials partials_of(Op op);

}  // namespace lanewise::torch_adapter
