// Random formulas of quantized tensors, with the results of their steps run one by one.
#pragma once

#include "tests/cpp/step_by_step.h"

namespace lanewise::test {

// Mostly whole ops from 8 bits to 8 bits, as a PT2E graph has, with what breaks that pattern.
class QuantizedFormula {
 public:
  QuantizedFormula(Random& random, std::vector<Tensor> inputs)
      : in(std::move(inputs)), random_(random) {
    results_.reserve(64);
    for (size_t i = 0; i < in.size(); ++i)
      bytes_.push_back({"x" + std::to_string(i), in[i].view()});
    Value x = bytes_[0];
    for (size_t next = 1, ops = 1 + below(3); next < in.size() || ops > 0; ops -= ops > 0 ? 1 : 0) {
      const bool takes_input = next < in.size() && (ops == 0 || below(3) > 0);
      const bool is_last = ops <= 1 && next + (takes_input ? 1 : 0) == in.size();
      x = add_op(x, takes_input ? &bytes_[next++] : nullptr, is_last);
    }
  }

  std::vector<View> views() {
    std::vector<View> all;
    all.reserve(in.size());
    for (Tensor& x : in) all.push_back(x.view());
    return all;
  }

  Tensor& result() { return results_.back(); }

  std::vector<Tensor> in;
  std::string text = "2 float32";

 private:
  struct Value {
    std::string word;
    Operand operand;
  };

  int below(size_t limit) { return static_cast<int>(random_() % limit); }

  static Value number(Scalar x) {
    char word[32];
    if (x.dtype() == DType::int64) return {std::to_string(x.to<int64_t>()), x};
    std::snprintf(word, sizeof(word), "%a", x.to<double>());
    return {word, x};
  }

  Value step(Op op, const std::vector<Value>& operands, const Options& options = {},
             const std::string& words = "") {
    std::vector<Operand> given;
    text += std::string("; ") + detail::info_of(op).name;
    for (const Value& x : operands) {
      given.push_back(x.operand);
      text += " " + x.word;
    }
    text += words;
    results_.push_back(
        op_step(op, given, options).value());  // NOLINT(bugprone-unchecked-optional-access)
    return {"t" + std::to_string(results_.size() - 1), results_.back().view()};
  }

  Value scale() {
    if (below(40) == 0) return number(below(2) == 0 ? 1e-39 : 1e37);
    return number(below(3) == 0 ? 1.0 / (8 << below(4)) : (20 + below(50)) / 997.0);
  }

  Value zero_point(DType dtype) {
    return number(below(30) == 0 ? 300 : below(100) + (dtype == DType::int8 ? -50 : 80));
  }

  Value dequantize(const Value& x) {
    return step(Op::dequantize, {x, scale(), zero_point(x.operand.dtype())});
  }

  Value quantize(const Value& x) {
    Options options;
    options.dtype = below(5) == 0 ? DType::uint8 : DType::int8;
    const int least = options.dtype == DType::int8 ? -128 : 0;
    options.quant_min = least + (below(3) == 0 ? below(100) : 0);
    options.quant_max = least + 255 - (below(3) == 0 ? below(100) : 0);
    options.per_token = below(20) == 0;
    return step(Op::quantize, {x, scale(), zero_point(options.dtype)}, options,
                " " + std::to_string(options.quant_min) + " " + std::to_string(options.quant_max) +
                    " " + name_of(options.dtype) + (options.per_token ? " true" : " false"));
  }

  Value activate(const Value& x) {
    const Value low = number((below(9) - 6) / 2.0);
    const Value high = number(below(7) - 1);
    const int kind = below(12);
    if (kind < 2) return step(kind == 0 ? Op::relu : Op::sigmoid, {x});
    if (kind < 4)
      return step(kind == 2 ? Op::clamp_min : Op::clamp_max, {x, kind == 2 ? low : high});
    return kind == 4 ? step(Op::clamp, {x, low, high}) : kind == 5 ? step(Op::sqrt, {x}) : x;
  }

  Value add_op(const Value& bytes, const Value* input, bool is_last) {
    constexpr Op kOps[] = {Op::add,     Op::add, Op::sub, Op::rsub, Op::mul, Op::mul,
                           Op::maximum, Op::lt,  Op::le,  Op::gt,   Op::ge,  Op::eq};
    Value x = dequantize(bytes);
    if (input == nullptr && below(3) == 0) return quantize(activate(x));
    Value y =
        input == nullptr ? number(below(2) == 0 ? Scalar(below(5) - 1) : Scalar(0.3)) : *input;
    if (input == nullptr && below(4) == 0) y = x;
    if (input != nullptr && below(4) == 0) y = quantize(activate(dequantize(y)));
    if (input != nullptr) y = dequantize(y);
    if (below(2) == 0) std::swap(x, y);
    const Op op = kOps[below(is_last ? std::size(kOps) : 7)];
    Value z = step(op, {x, y});
    if (z.operand.dtype() == DType::boolean || (is_last && below(10) == 0)) return z;
    if (below(12) == 0 && !x.operand.is_scalar()) z = step(Op::add, {z, x});
    return quantize(activate(z));
  }

  Random& random_;
  std::vector<Value> bytes_;
  std::vector<Tensor> results_;
};

}  // namespace lanewise::test
