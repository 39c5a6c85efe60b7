// One element of a view, by a checked index. Include <lanewise_formula.h>, and not this.
#pragma once

#include "formula_evaluate.h"

namespace lanewise {
namespace detail::formula {

// The element as a 0-dim view, or else a fault.
[[gnu::noinline]] inline Part element_at(const View& view, std::initializer_list<int64_t> indices) {
  const Shape shape = view.shape;
  const auto count = static_cast<int>(indices.size());
  if (shape.rank < 0 || (shape.rank > 0 && shape.sizes == nullptr)) return Fault{Fault::bad_view};
  if (count != shape.rank) return Fault{Fault::index_count, 0, count, shape};
  ptrdiff_t offset = 0;
  bool overflows = false;
  for (int d = 0; d < count; ++d) {
    const int64_t index = indices.begin()[d];
    if (index < 0 || index >= shape.sizes[d]) return Fault{Fault::index_range, d, index, shape};
    ptrdiff_t move = 0;
    if (view.strides == nullptr)
      overflows |= __builtin_mul_overflow(offset, shape.sizes[d], &offset);
    overflows |= __builtin_mul_overflow(index, view.strides ? view.strides[d] : 1, &move);
    overflows |= __builtin_add_overflow(offset, move, &offset);
  }
  if (overflows || view.data == nullptr || !is_valid(view.dtype) ||
      __builtin_mul_overflow(offset, size_of(view.dtype), &offset))
    return Fault{Fault::bad_view};
  return View{static_cast<const char*>(view.data) + offset, view.dtype};
}

template <class T>
constexpr DType dtype_for() {
  if (std::is_same_v<T, bool>) return DType::boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::float32 : DType::float64;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? DType::int8 : DType::uint8;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? DType::int16 : DType::uint16;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? DType::int32 : DType::uint32;
  return std::is_signed_v<T> ? DType::int64 : DType::uint64;
}

// The right side of an update. An operator has no default arguments, so the conversion to this is
// what takes the caller's file and line.
class Update {
 public:
  template <class T, std::enable_if_t<kIsNumber<T> || kIsTensor<T>, int> = 0>
  Update(const T& x, const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : file_(file), line_(line) {
    take(x);
  }
  Update(const Update&) = delete;
  Update& operator=(const Update&) = delete;

  Status apply_to(const Part& element, Op op) const {
    if (element.kind == Part::kFault) return located(element.fault.status(), file_, line_);
    if (!status_.ok()) return located(status_, file_, line_);
    const MutableView out{const_cast<void*>(element.view.data), element.view.dtype};
    return located(apply(op, out, operand_, out), file_, line_);
  }

 private:
  void take(const Operand& x) { operand_ = x; }

  void take(const Element& x) {
    const Part& part = *Parts(x).first;
    if (part.kind == Part::kFault) {
      status_ = part.fault.status();
    } else {
      operand_ = part.view;
    }
  }

  template <int kParts>
  void take(const Formula<kParts>& x) {
    char text[text_bytes(kParts)];
    const Result<DType> dtype = dtype_of(Parts(x), text);
    const MutableView result{&result_, dtype.value()};
    status_ = dtype.ok() ? run(Parts(x), text, result, {}) : dtype.status();
    operand_ = result;
  }

  const char* file_;
  int line_;
  Status status_;
  Operand operand_ = false;
  uint64_t result_ = 0;
};

}  // namespace detail::formula

// What View::at gives. It refers to the element, and in a formula it is a 0-dim tensor.
class [[nodiscard]] Element {
 public:
  // The value, converted as `copy` does it.
  template <class T>
  Result<T> read(const char* file = __builtin_FILE(), int line = __builtin_LINE()) const {
    static_assert(std::is_arithmetic_v<T>, "an element is read as a number");
    std::conditional_t<(sizeof(T) > 8), double, T> value{};
    const MutableView out{&value, detail::formula::dtype_for<decltype(value)>()};
    const Status status = part_.kind == detail::formula::Part::kFault
                              ? part_.fault.status()
                              : apply(Op::copy, out, part_.view, out);
    if (!status.ok()) return detail::formula::located(status, file, line);
    return value;
  }

  Element(const Element&) = default;
  Element& operator=(const Element&) = delete;

 private:
  friend struct View;
  friend class MutableElement;
  friend struct detail::formula::Parts;

  template <class... Indices>
  explicit Element(const View& view, Indices... indices)
      : part_(detail::formula::element_at(view, {static_cast<int64_t>(indices)...})) {
    static_assert((std::is_integral_v<Indices> && ...), "an index is an integer");
  }

  detail::formula::Part part_;
};

// What MutableView::at gives. Each update is the op in place, with a number, an element, or a 0-dim
// view or formula. After an error the element is as it was.
class [[nodiscard]] MutableElement : public Element {
  using Update = detail::formula::Update;

 public:
  Status operator=(const Update& x) const { return x.apply_to(part_, Op::copy); }
  Status operator+=(const Update& x) const { return x.apply_to(part_, Op::add); }
  Status operator-=(const Update& x) const { return x.apply_to(part_, Op::sub); }
  Status operator*=(const Update& x) const { return x.apply_to(part_, Op::mul); }
  Status operator/=(const Update& x) const { return x.apply_to(part_, Op::div); }

  MutableElement(const MutableElement&) = default;

  // Only for named elements, so that `a.at(0) = a.at(1)` is an update.
  MutableElement& operator=(const MutableElement&) & = delete;

 private:
  friend struct MutableView;

  template <class... Indices>
  explicit MutableElement(const View& view, Indices... indices) : Element(view, indices...) {}
};

inline detail::formula::Parts::Parts(const Element& element) : Parts(element.part_) {}

template <class... Indices>
auto View::at(Indices... indices) const {
  return Element(*this, indices...);
}

template <class... Indices>
auto MutableView::at(Indices... indices) const {
  return MutableElement(View(*this), indices...);
}

}  // namespace lanewise
