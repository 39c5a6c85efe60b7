// A fixture that makes seeded fused programs, with their inputs and the result that they must give.
#pragma once

#include <algorithm>
#include <cstdio>
#include <set>

#include "kernels/program.h"
#include "tests/cpp/program_calls.h"
#include "tests/cpp/random_layouts.h"
#include "tests/cpp/random_quantized.h"
#include "tests/cpp/step_by_step.h"

namespace lanewise::test {

inline Status fused_on(const KernelTable& table, const std::string& text,
                       const std::vector<View>& in, const std::vector<MutableView>& outs,
                       const Context& context = {}) {
  return fused_with(table, text, in, outs, context, scratch_in_turn());
}

inline std::vector<MutableView> mutable_views_of(std::vector<Tensor>& tensors) {
  std::vector<MutableView> views;
  views.reserve(tensors.size());
  for (Tensor& tensor : tensors) views.push_back(tensor.view());
  return views;
}

struct RandomProgram {
  std::vector<View> views() {
    std::vector<View> all;
    all.reserve(in.size());
    for (Tensor& tensor : in) all.push_back(tensor.view());
    return all;
  }

  // What `out` must hold after the run, for has_same_memory.
  Tensor expected_in(Tensor out) {
    copy_into(out, expected.view());
    return out;
  }

  std::string described() {
    std::string all = text;
    for (const View& x : views()) all += Status(Code::ok, " | ", x.dtype, x.shape).message();
    return all;
  }

  std::string text;
  std::vector<Tensor> in;
  DType result{};
  Sizes shape;
  bool reduces = false;
  Tensor expected{DType::boolean, {}};  // Row-major.
  std::vector<Tensor> outputs;          // The same for each of several outputs.
};

class RandomPrograms : public RandomLayouts {
 protected:
  enum class End : uint8_t { any, one_output, several_outputs };

  // Its inputs broadcast to at most this shape. No integer divisor in it is 0, and no NaN gives its
  // sign to copysign.
  RandomProgram random_program(const Sizes& most, End end = End::any) {
    const bool is_at_limits = below(10) == 0;
    const bool reduces = end == End::any && below(7) == 0;
    const int64_t steps = is_at_limits ? kMostProgramSteps - (reduces || end == End::one_output)
                                       : 1 + below(1 + below(14));
    const int64_t most_inputs = std::min<int64_t>(kMostProgramInputs - reduces, steps + 1);
    favours_floats_ = below(3) == 0;
    start(most, is_at_limits ? most_inputs : 1 + below(most_inputs));
    spreads_ = is_at_limits || below(4) == 0;
    is_tree_ = below(3) == 0;
    for (int64_t left = steps; left > 0;) left -= try_step(left) ? 1 : 0;
    if (reduces) add_reduction(most);

    RandomProgram program;
    if (end == End::several_outputs) add_outputs(program);
    program.text = text_;
    program.reduces = reduces;
    program.expected = std::move(results_.back().tensor);
    program.result = program.expected.dtype();
    program.shape = sizes_of(program.expected.view().shape);
    for (Value& input : inputs_) program.in.push_back(std::move(input.tensor));
    return program;
  }

  // It leaves room for one more step.
  QuantizedFormula random_formula(const Sizes& most) {
    for (;;) {
      std::vector<Tensor> in;
      const DType usual = below(4) == 0 ? DType::uint8 : DType::int8;
      for (int64_t count = 1 + below(3); count > 0; --count) {
        const DType dtype = below(10) == 0 ? DType::uint8 : usual;
        const Sizes shape = !in.empty() && below(8) == 0 ? Sizes{} : most;
        in.push_back(below(3) == 0 ? Tensor(dtype, shape)
                                   : random_layout(dtype, shape, !in.empty()));
        for (int64_t i = 0; i < in.back().count(); ++i)
          *in.back().at(i) = static_cast<char>(random_());
      }
      QuantizedFormula formula(random_, std::move(in));
      if (std::count(formula.text.begin(), formula.text.end(), ';') < 32) return formula;
    }
  }

  Tensor random_out(const RandomProgram& program) {
    return random_layout(program.result, program.shape, false);
  }

  // Edge-heavy values soon give NaN everywhere, which would hide a wrong rounding.
  void fill_tame(Tensor& tensor) {
    const double scale = detail::is_float(tensor.dtype()) ? 0x1p-22 : 0x1p-19;
    with_stored_type(tensor.dtype(), [&](auto type) {
      for (int64_t i = 0; i < tensor.count(); ++i) {
        const double size = static_cast<double>((1 << 19) + below(1 << 23)) * scale;
        const double value = tensor.dtype() == DType::boolean ? static_cast<double>(below(2))
                             : detail::is_signed(tensor.dtype()) && below(3) == 0 ? -size
                                                                                  : size;
        detail::store(tensor.at(i), detail::narrow<decltype(type)>(value));
      }
    });
  }

  std::set<std::string> steps_made_;  // The names, over all programs.

 private:
  struct Value {
    std::string name;
    Tensor tensor;
    bool is_read = false;
  };

  // A step's operands, of which a null one is a number.
  using Picks = std::vector<Value*>;

  DType random_dtype() {
    const DType common[] = {DType::float16, DType::bfloat16, DType::float32, DType::float64};
    if (favours_floats_ && below(8) > 0) return common[below(4)];
    return below(2) == 0 ? common[below(3)] : dtype_at(random_());
  }

  void start(const Sizes& most, int64_t input_count) {
    const DType floats[] = {DType::float16, DType::bfloat16, DType::float64};
    default_float_ = below(5) == 0 ? floats[below(3)] : DType::float32;
    text_ = std::string("2 ") + name_of(default_float_);
    inputs_.clear();
    results_.clear();
    waiting_.clear();
    inputs_.reserve(detail::kMaxInputs);
    results_.reserve(detail::kMaxSteps);
    const DType usual = random_dtype();
    const bool mixes = below(2) == 0;
    const bool is_tame = below(2) == 0;
    for (int64_t i = 0; i < input_count; ++i) {
      const DType dtype = mixes && below(2) == 0 ? random_dtype() : usual;
      Tensor tensor = random_layout(dtype, below(i == 0 ? 30 : 8) == 0 ? Sizes{} : most, true);
      is_tame ? fill_tame(tensor) : tensor.fill(random_, below(2) == 0);
      add_input(std::move(tensor));
    }
  }

  Value* add_input(Tensor tensor) {
    inputs_.push_back({"x" + std::to_string(inputs_.size()), std::move(tensor)});
    return &inputs_.back();
  }

  Scalar random_number() {
    switch (below(12)) {
      case 0:
        return below(2) == 0;
      case 1:
        return edge_heavy<int64_t>(random_);
      case 2:
        return edge_heavy<uint64_t>(random_);
      case 3:
        return edge_heavy<double>(random_);
      case 4:
      case 5:
      case 6:
        return static_cast<double>(below(61) - 20) / (below(2) == 0 ? 2 : 10);
      default:
        return below(9) - 2;
    }
  }

  std::string written(Scalar number) {
    if (number.dtype() == DType::boolean) return number.to<bool>() ? " true" : " false";
    if (number.dtype() == DType::int64) return " " + std::to_string(number.to<int64_t>());
    if (number.dtype() == DType::uint64) return " " + std::to_string(number.to<uint64_t>());
    if (std::isnan(number.to<double>())) return " nan";
    char text[32];
    std::snprintf(text, sizeof(text), below(2) == 0 ? " %a" : " %.13a", number.to<double>());
    return text;
  }

  Picks readable() {
    Picks all = waiting_;
    for (Value& input : inputs_) all.push_back(&input);
    return all;
  }

  // Whether the step leaves no more unread than the steps after it can join, and no more waiting
  // than the limit.
  bool keeps_rules(const Picks& picks, int64_t left) {
    const auto reads = [&](Value* x) { return std::count(picks.begin(), picks.end(), x) > 0; };
    int64_t unread = 1;
    for (Value* x : readable()) unread += !x->is_read && !reads(x) ? 1 : 0;
    return unread <= left && (waiting_.size() <= detail::kMaxHeld || reads(waiting_.back())) &&
           std::any_of(picks.begin(), picks.end(), [](Value* x) { return x != nullptr; });
  }

  Value* pick(bool is_mask) {
    const Picks all = readable();
    if (below(is_mask ? 40 : 5) == 0) return nullptr;
    if (!is_mask && spreads_ && below(4) > 0) return &inputs_[below(inputs_.size())];
    Value* x = all[below(all.size())];
    for (int tries = is_mask ? 20 : 3; tries > 0; --tries) {
      if (is_mask ? x->tensor.dtype() == DType::boolean : !x->is_read) break;
      x = all[below(all.size())];
    }
    return x;
  }

  Op random_op() {
    const Op common[] = {Op::add, Op::sub, Op::mul, Op::div, Op::where, Op::masked_fill};
    // Those that stay in registers, and so have to follow each other to be tested there.
    const Op cheap[] = {
        Op::absdiff,    Op::affine, Op::addcmul,     Op::maximum,    Op::minimum,
        Op::fmax,       Op::fmin,   Op::clamp,       Op::clamp_min,  Op::clamp_max,
        Op::copysign,   Op::eq,     Op::ne,          Op::lt,         Op::le,
        Op::gt,         Op::ge,     Op::logical_and, Op::logical_or, Op::logical_xor,
        Op::bitwise_or, Op::rsub,   Op::pow,         Op::rsqrt,      Op::relu,
        Op::sign,       Op::floor,  Op::ceil,        Op::round,      Op::trunc,
        Op::isnan,      Op::isinf,  Op::isfinite};
    if (favours_floats_)
      return below(2) == 0 ? common[below(std::size(common))] : cheap[below(std::size(cheap))];
    Op op = below(3) == 0 ? common[below(std::size(common))] : any_op_at(random_());
    while (detail::info_of(op).reduces() || op == Op::copy || op == Op::masked_scatter)
      op = any_op_at(random_());
    return op;
  }

  bool try_step(int64_t left) {
    if (below(5) == 0) return try_unary(left);
    const Op op = random_op();
    const detail::OperandList& list = detail::info_of(op).operands;
    Picks picks(list.count());
    for (int i = 0; i < list.count(); ++i) picks[i] = pick(i == list.mask);
    if (op == Op::masked_fill) picks[2] = nullptr;
    if (detail::info_of(op).family == detail::Family::quantization) picks[1] = picks[2] = nullptr;
    return keeps_rules(picks, left) && try_op(op, picks);
  }

  bool try_unary(int64_t left) {
    const char* names[] = {"neg",         "abs",         "square", "reciprocal", "sqrt",
                           "logical_not", "bitwise_not", "cast",   "cast"};
    const std::string name = names[below(std::size(names))];
    Value* x = pick(false);
    if (!keeps_rules({x}, left)) return false;
    if (name != "cast")
      return add_step(name, " " + x->name, {x}, unary_step(name, x->tensor.view(), default_float_));
    const DType to = random_dtype();
    return add_step(name, " " + x->name + " " + name_of(to), {x}, cast_to(to, x->tensor.view()));
  }

  bool try_op(Op op, const Picks& picks) {
    std::string words;
    std::vector<Operand> in;
    for (Value* x : picks) {
      const Scalar number = random_number();
      in.push_back(x == nullptr ? Operand(number) : Operand(x->tensor.view()));
      words += x == nullptr ? written(number) : " " + x->name;
    }
    if (op == Op::copysign && has_nan(in[1].view())) return false;
    const Options options = random_options(detail::info_of(op), words);
    return add_step(detail::info_of(op).name, words, picks, op_step(op, in, options));
  }

  Options random_options(const detail::OpInfo& row, std::string& words) {
    Options options;
    options.default_float = default_float_;
    if (below(3) == 0) return options;
    if (row.family == detail::Family::closeness) {
      options.rtol = static_cast<double>(below(4)) / 10;
      options.atol = static_cast<double>(below(4)) / 3;
      options.equal_nan = below(4) > 0;
      for (const Scalar x : {Scalar(options.rtol), Scalar(options.atol), Scalar(options.equal_nan)})
        words += written(x);
    } else if (row.takes(detail::Option::value) ||
               (row.takes(detail::Option::alpha) && below(3) == 0)) {
      options.alpha = options.value = random_number();
      words += written(options.alpha);
    }
    return options;
  }

  static bool has_nan(const View& x) {
    bool has_none = true;
    EXPECT_TRUE(apply(Op::equal, x, x, MutableView{&has_none, DType::boolean}).ok());
    return !has_none;
  }

  // A result that is the same everywhere says little about the steps before it.
  bool looks_constant(Tensor& x) {
    const auto bits_at = [&](int64_t i) { return canonical_bits(x.dtype(), x.at(i)); };
    bool is_same = x.count() > 4;
    for (int i = 0; is_same && i < 8; ++i) is_same = bits_at(below(x.count())) == bits_at(0);
    return is_same;
  }

  bool add_step(const std::string& name, const std::string& words, const Picks& picks,
                std::optional<Tensor> result) {
    if (!result || (looks_constant(*result) && below(4) > 0)) return false;
    text_ += (below(16) == 0 ? " ;\n  " : "; ") + name + words;
    steps_made_.insert(name);
    if (waiting_.size() > detail::kMaxHeld) waiting_.pop_back();
    for (Value* x : picks) {
      if (x == nullptr) continue;
      x->is_read = true;
      if (is_tree_ || below(2) == 0)
        waiting_.erase(std::remove(waiting_.begin(), waiting_.end(), x), waiting_.end());
    }
    results_.push_back({"t" + std::to_string(results_.size()), std::move(*result)});
    waiting_.push_back(&results_.back());
    return true;
  }

  // The last result, and some of those that can wait until the end, in any order.
  void add_outputs(RandomProgram& program) {
    Picks picks{&results_.back()};
    for (Value* x : waiting_) {
      const bool has_room = static_cast<int>(inputs_.size() + picks.size()) <= kMostProgramInputs;
      if (x != &results_.back() && has_room && below(4) > 0)
        picks.insert(picks.begin() + below(picks.size() + 1), x);
    }
    text_ += "; out";
    for (Value* x : picks) {
      text_ += " " + x->name;
      program.outputs.push_back(x->tensor);
    }
  }

  // Mostly against a copy of the result, in which one element may differ.
  void add_reduction(const Sizes& most) {
    Value* last = &results_.back();
    Value* other = below(2) == 0 ? nullptr : &inputs_[below(inputs_.size())];
    if (below(4) > 0) {
      const Sizes shape = below(8) == 0 ? most : sizes_of(last->tensor.view().shape);
      Tensor twin = random_layout(last->tensor.dtype(), shape, false);
      copy_into(twin, last->tensor.view());
      if (twin.count() > 0 && below(2) == 0)
        twin.at(below(twin.count()))[size_of(twin.dtype()) - 1] ^= 0x41;
      other = add_input(std::move(twin));
    }
    const Picks picks = below(2) == 0 ? Picks{last, other} : Picks{other, last};
    while (!try_op(below(2) == 0 ? Op::allclose : Op::equal, picks)) continue;
  }

  std::string text_;
  DType default_float_ = DType::float32;
  std::vector<Value> inputs_, results_;
  Picks waiting_;         // The results that a later step may read, oldest first.
  bool spreads_ = false;  // Whether steps prefer inputs, so that many results wait.
  bool is_tree_ = false;
  bool favours_floats_ = false;
};

}  // namespace lanewise::test
