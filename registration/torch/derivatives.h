// Each op's partial derivatives. One formula serves both modes of autograd, since the Jacobian of
// an elementwise op is diagonal.
#pragma once

#include "registration/torch/overloads.h"

namespace lanewise::torch_adapter {

// Where a derivative is taken. What the Partial does not need may be missing.
struct Point {
  c10::IValue operands[detail::kMaxOperands];
  c10::IValue option;  // alpha, value or p.
  at::Tensor result;
  c10::SymDimVector source_sizes;  // Of masked_scatter.
};

// What a Partial reads of a Point: an operand by the bit of its index, or the result.
enum Need : uint8_t { kNothing = 0, kFirst = 1, kSecond = 2, kThird = 4, kResult = 8 };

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
