// How a formula is held. Include <lanewise_formula.h>, and not this.
//
// A formula is a flat list of distinct parts, in which a step comes after its operands and the last
// part is the result. Its type says only how long the list can be, so formulas share their code,
// and one that uses a subformula many times does not grow without bound.
#pragma once

#include <initializer_list>

#include "../lanewise.h"

namespace lanewise {

template <int kParts>
class Formula;
class Element;
class MutableElement;

namespace detail::formula {

// The limits of docs/programs.md. A step's options count as its operands here, as do the outputs.
inline constexpr int kMostInputs = 16;
inline constexpr int kMostSteps = 64;
inline constexpr int kMostOperands = 7;
inline constexpr int kMostParts = 168;  // Enough for any program of version 1.

constexpr int at_most(int limit, int count) { return count < limit ? count : limit; }

// An error that travels on in place of a value. A Status would be too large to hold in each part.
struct Fault {
  enum Reason : uint8_t {
    index_count,
    index_range,
    bad_view,
    complex_number,
    bad_dim,
    too_many_parts
  };

  Status status() const {
    switch (reason) {
      case index_count:
        return Status(Code::shape_mismatch, "at: shape ", shape, " takes ", shape.rank,
                      " indices, but was given ", number);
      case index_range:
        return Status(Code::invalid_argument, "at: index ", number,
                      " is out of range for dimension ", dimension, " of shape ", shape);
      case bad_view:
        return Status(Code::invalid_argument, "at: the view has no valid data, dtype or layout");
      case complex_number:
        return Status(Code::unsupported_dtype, "a formula takes no complex number");
      case bad_dim:
        return Status(Code::invalid_argument, "dim ", number, " is out of range, or named twice");
      default:
        return Status(Code::limit_exceeded, "the formula has more than ", number, " parts");
    }
  }

  Reason reason;
  int dimension = 0;
  int64_t number = 0;
  Shape shape{};
};

struct Step {
  const char* name;
  uint8_t count;
  uint8_t operands[kMostOperands];  // Places in the list.
};

// The dimensions of a reduction: one, or a list in braces. None means all.
struct Dims {
  Dims(int dim) : Dims({dim}) {}
  Dims(std::initializer_list<int> dims) {
    int count = 0;
    for (const int dim : dims) {
      if (dim < -kMaxRank || dim >= kMaxRank || has(dim) || ++count > kMaxRank) {
        refused = dim;
        is_refused = true;
        return;
      }
      bits |= uint32_t{1} << (kMaxRank + dim);
    }
  }

  bool has(int dim) const { return (bits >> (kMaxRank + dim) & 1) != 0; }

  uint32_t bits = 0;
  int refused = 0;
  bool is_refused = false;
  bool are_kept = false;
};

struct Part {
  enum Kind : uint8_t { kTensor, kNumber, kDType, kDims, kStep, kFault };

  Part() : Part(View()) {}
  Part(const View& x) : kind(kTensor), view(x) {}
  Part(const MutableView& x) : Part(View(x)) {}
  Part(const Scalar& x) : kind(kNumber), number(x) {
    if (x.dtype() == DType::complex128) *this = Fault{Fault::complex_number};
  }
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Part(T x) : kind(kNumber), number(x) {}
  Part(DType x) : kind(kDType), dtype(x) {}
  Part(const Dims& x) : kind(kDims), dims(x) {
    if (x.is_refused) *this = Fault{Fault::bad_dim, 0, x.refused};
  }
  Part(const Step& x) : kind(kStep), step(x) {}
  Part(const Fault& x) : kind(kFault), fault(x) {}

  // It follows no pointer, since a view is not checked until the formula runs.
  bool is_same(const Part& other) const {
    if (kind != other.kind) return false;
    if (kind == kTensor) {
      return view.data == other.view.data && view.dtype == other.view.dtype &&
             view.shape.sizes == other.view.shape.sizes &&
             view.shape.rank == other.view.shape.rank && view.strides == other.view.strides;
    }
    if (kind == kNumber) {
      return number.dtype() == other.number.dtype() &&
             __builtin_memcmp(number.data(), other.number.data(), size_of(number.dtype())) == 0;
    }
    if (kind == kDType) return dtype == other.dtype;
    if (kind == kDims) return dims.bits == other.dims.bits && dims.are_kept == other.dims.are_kept;
    return step.count == other.step.count &&
           __builtin_memcmp(step.operands, other.step.operands, step.count) == 0 &&
           __builtin_strcmp(step.name, other.step.name) == 0;
  }

  Kind kind;
  union {
    View view;
    Scalar number;
    DType dtype;
    Dims dims;
    Step step;
    Fault fault;  // It is always the only part of its list.
  };
};

// Refers to the parts of any operand.
struct Parts {
  explicit Parts(const Part& only) : first(&only), count(1) {}
  template <int kParts>
  explicit Parts(const Formula<kParts>& formula) : first(formula.parts_), count(formula.count_) {}
  explicit Parts(const Element& element);

  const Part* first;
  int count;
};

// Lists each distinct part of the operands, and then the step on them, if it has a name. Returns
// the length of the list.
[[gnu::noinline]] inline int join(const char* name, std::initializer_list<Parts> operands,
                                  Part* list, int capacity) {
  int count = 0;
  const auto place_of = [&](const Part& part) {
    int place = 0;
    while (place < count && !list[place].is_same(part)) ++place;
    if (place == count && count < capacity) list[count++] = part;
    return static_cast<uint8_t>(place);
  };
  const auto give = [list](const Fault& fault) {
    list[0] = fault;
    return 1;
  };
  const Fault overflow{Fault::too_many_parts, 0, capacity};
  Step step{name, 0, {}};
  for (const Parts& operand : operands) {
    uint8_t places[kMostParts];
    for (int i = 0; i < operand.count; ++i) {
      Part part = operand.first[i];
      if (part.kind == Part::kFault) return give(part.fault);
      for (int j = 0; part.kind == Part::kStep && j < part.step.count; ++j)
        part.step.operands[j] = places[part.step.operands[j]];
      places[i] = step.operands[step.count] = place_of(part);
      if (places[i] == capacity) return give(overflow);
    }
    ++step.count;
  }
  return name != nullptr && place_of(step) == capacity ? give(overflow) : count;
}

template <class T>
inline constexpr bool kIsTensor = std::is_same_v<T, View> || std::is_same_v<T, MutableView> ||
                                  std::is_same_v<T, Element> || std::is_same_v<T, MutableElement>;
template <int kParts>
inline constexpr bool kIsTensor<Formula<kParts>> = true;

template <class T>
inline constexpr bool kIsNumber = std::is_arithmetic_v<T> || std::is_same_v<T, Scalar>;

// Admits tensors and numbers, but not numbers alone.
template <class... Ts>
using IfOperands =
    std::enable_if_t<((kIsTensor<Ts> || kIsNumber<Ts>) && ...) && (kIsTensor<Ts> || ...), int>;

template <class T>
inline constexpr int kPartsIn = 1;
template <int kParts>
inline constexpr int kPartsIn<Formula<kParts>> = at_most(kMostParts, kParts);

template <class... Ts>
auto step(const char* name, const Ts&... operands) {
  return Formula<at_most(kMostParts, (kPartsIn<Ts> + ... + 1))>(name, {Parts(operands)...});
}

}  // namespace detail::formula

// Steps that have not run yet. It holds views and numbers by value, so it lives as long as what the
// views point to. It has room for kParts distinct views, numbers and steps; assigning it a formula
// with more is an error that travels on.
template <int kParts>
class [[nodiscard]] Formula {
 public:
  template <class T, detail::formula::IfOperands<T> = 0>
  Formula(const T& x) : Formula(nullptr, {detail::formula::Parts(x)}) {}

 private:
  static_assert(kParts > 0);
  static constexpr int kCapacity = detail::formula::kPartsIn<Formula>;

  friend struct detail::formula::Parts;
  template <class... Ts>
  friend auto detail::formula::step(const char* name, const Ts&... operands);

  Formula(const char* name, std::initializer_list<detail::formula::Parts> operands)
      : count_(detail::formula::join(name, operands, parts_, kCapacity)) {}

  detail::formula::Part parts_[kCapacity];
  int count_;
};

// Several formulas, from `outputs`, which run in one pass.
template <int kParts>
struct [[nodiscard]] Outputs {
  Formula<kParts> all;
};

template <int kParts>
Outputs(Formula<kParts>) -> Outputs<kParts>;

}  // namespace lanewise
