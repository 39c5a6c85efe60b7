// Seeded programs that end in a reduction, and an oracle for them in long double and in integers.
#pragma once

#include <cfloat>

#include "tests/cpp/random_programs.h"

namespace lanewise::test {

struct RandomReduction {
  // Whether `out` holds the reduction of the program's values. A float sum has to be within the
  // bound of docs/programs.md, and any other result exact.
  testing::AssertionResult is_in(Tensor& out) {
    std::vector<Total> totals(out.count());
    Tensor& values = program.expected;
    Tensor positions(DType::int64, kept_shape);
    for (int64_t i = 0; i < out.count(); ++i) detail::store(positions.at(i), i);
    for (int64_t i = 0; i < values.count(); ++i)
      totals[detail::load<int64_t>(positions.at(i, program.shape))].take(values.dtype(),
                                                                         values.at(i));
    for (int64_t i = 0; i < out.count(); ++i) {
      if (is_right(totals[i], out.at(i))) continue;
      return testing::AssertionFailure()
             << value_of(dtype, out.at(i)) << " at " << i << " of " << program.described();
    }
    return testing::AssertionSuccess();
  }

  RandomProgram program;  // Its `expected` and `shape` are those of the values.
  std::string name;
  DType dtype;
  Sizes shape, kept_shape;

 private:
  struct Total {
    void take(DType type, const char* element) {
      const long double x = value_of(type, element);
      const long double next = sum + x;
      // Neumaier's summation.
      if (std::isfinite(next)) lost += fabsl(sum) >= fabsl(x) ? (sum - next) + x : (x - next) + sum;
      sum = next;
      size += fabsl(x);
      if (!detail::is_float(type)) {
        with_stored_type(type, [&](auto stored) {
          wrapped +=
              detail::narrow<uint64_t>(detail::widen(detail::load<decltype(stored)>(element)));
        });
      }
      const auto is_below = [](long double a, long double b) {
        return a < b || (a == b && std::signbit(a) && !std::signbit(b));
      };
      if (count == 0 || std::isnan(x) || is_below(most, x)) most = x;
      if (count == 0 || std::isnan(x) || is_below(x, least)) least = x;
      nonzero += x != 0 ? 1 : 0;
      ++count;
    }

    long double sum = 0, lost = 0, size = 0, most = 0, least = 0;
    uint64_t wrapped = 0;
    int64_t count = 0, nonzero = 0;
  };

  bool is_right(const Total& total, const char* element) const {
    const long double actual = value_of(dtype, element);
    if (name == "any") return actual == (total.nonzero > 0 ? 1 : 0);
    if (name == "all") return actual == (total.nonzero == total.count ? 1 : 0);
    if (name == "amax" || name == "amin") {
      const long double right = name == "amax" ? total.most : total.least;
      return std::isnan(right) ? std::isnan(actual)
                               : actual == right && std::signbit(actual) == std::signbit(right);
    }
    if (dtype == DType::int64) return detail::load<uint64_t>(element) == total.wrapped;
    // In float64 a partial sum may overflow. Where long double is no wider, so may the oracle.
    if (std::isfinite(total.sum) && total.size > DBL_MAX) return true;
    if (!std::isfinite(total.sum) && !std::isfinite(actual) && dtype == DType::float64) return true;
    const auto count = static_cast<long double>(total.count);
    const long double divisor = name == "mean" ? count : 1;
    const long double exact = (total.sum + total.lost) / divisor;
    if (std::isnan(exact)) return std::isnan(actual);
    const long double slack = std::isinf(exact)
                                  ? 0
                                  : total.size / divisor * count * 0x1p-53L *
                                        (dtype == DType::float64 ? count * 0x1p-53L : 1);
    return rounded(exact - slack, -1) <= actual && actual <= rounded(exact + slack, 1);
  }

  // As the result is, once it has moved by two roundings of a double.
  long double rounded(long double x, int direction) const {
    auto wide = static_cast<double>(x);
    for (int i = 0; i < 2 && std::isfinite(wide); ++i)
      wide = std::nextafter(wide, direction * HUGE_VAL);
    char element[sizeof(double)];
    with_stored_type(
        dtype, [&](auto type) { detail::store(element, detail::narrow<decltype(type)>(wide)); });
    return value_of(dtype, element);
  }
};

class RandomReductions : public RandomPrograms {
 protected:
  // A third of them only reduce an input.
  RandomReduction random_reduction(const Sizes& most) {
    RandomReduction made;
    RandomProgram& program = made.program;
    std::string operand = "x0";
    if (below(3) == 0) {
      program.in.push_back(random_layout(dtype_at(random_()), most, true));
      below(2) == 0 ? fill_tame(program.in[0]) : program.in[0].fill(random_, below(2) == 0);
      program.text = "2 float32";
      program.expected = program.in[0];
      program.shape = sizes_of(program.expected.view().shape);
    } else {
      program = random_program(most, End::one_output);
      operand = "t" + std::to_string(std::count(program.text.begin(), program.text.end(), ';') - 1);
    }
    const DType type = program.expected.dtype();
    const char* names[] = {"sum",  "sum", detail::is_float(type) ? "mean" : "sum", "any", "all",
                           "amax", "amin"};
    made.name = names[below(std::size(names) - (program.expected.count() == 0 ? 2 : 0))];
    const bool gives_truth = made.name == "any" || made.name == "all";
    made.dtype = gives_truth && type != DType::uint8             ? DType::boolean
                 : made.name == "sum" && !detail::is_float(type) ? DType::int64
                                                                 : type;

    program.text += "; " + made.name + " " + operand;
    const auto rank = static_cast<int>(program.shape.size());
    const int64_t dims = below(uint64_t{1} << rank);
    const bool keeps_dims = below(2) == 0;
    for (int d = 0; d < rank; ++d) {
      const bool is_named = (dims >> d & 1) != 0;
      if (is_named) program.text += " " + std::to_string(below(2) == 0 ? d : d - rank);
      made.kept_shape.push_back(is_named || dims == 0 ? 1 : program.shape[d]);
      if (keeps_dims || !(is_named || dims == 0)) made.shape.push_back(made.kept_shape.back());
    }
    if (keeps_dims) program.text += " keepdim";
    return made;
  }
};

}  // namespace lanewise::test
