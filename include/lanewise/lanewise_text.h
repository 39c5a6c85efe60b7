// A Report in words. Unlike the core, this header uses the heap.
#pragma once

#include <charconv>
#include <cmath>
#include <string>

#include "lanewise.h"

namespace lanewise {
namespace detail {

// Whether compare could have written it, as far as reading it safely goes.
inline bool is_sound(const Report& report) {
  const auto is_below = [](int64_t value, int64_t limit) { return value >= 0 && value < limit; };
  if (!is_below(report.rank, kMaxRank + 1) || !is_below(report.rule, std::size(kRuleNames)) ||
      !is_below(report.actual_dtype, kDTypeCount) || !is_below(report.expected_dtype, kDTypeCount))
    return false;
  uint64_t count = 1;
  for (int d = 0; d < report.rank; ++d) {
    const auto [size, begin, end] = report.axes[d];
    if (begin < 0 || end < begin || size < end) return false;
    count *= size;
  }
  if (count != static_cast<uint64_t>(report.count) || report.count < report.mismatches)
    return false;
  const auto exists = [&](const Report::Element& x) { return is_below(x.position, report.count); };
  for (const auto& element : {report.max_absolute_at, report.max_relative_at, report.max_ulps_at}) {
    if (element.position != -1 && !exists(element)) return false;
  }
  for (int i = 0; i < static_cast<int>(std::size(report.first_mismatches)); ++i) {
    const Report::Element& element = report.first_mismatches[i];
    if (i < report.mismatches ? !exists(element) : element.position != -1) return false;
  }
  return report.mismatches >= 0;
}

// No format gives the shortest text that reads back as the same value.
template <class T, class... Format>
std::string text_of(T value, Format... format) {
  char text[32];
  return {text, std::to_chars(text, text + sizeof(text), value, format...).ptr};
}

inline std::string rounded(double value) {
  if (value >= 999.5 && value < 1e6) return text_of(std::lround(value));
  return text_of(value, std::chars_format::general, 3);
}

// The least number of three significant digits that is no smaller, so that it passes as it is
// printed.
inline std::string rounded_up(double value) {
  if (value == 0 || !std::isfinite(value)) return rounded(value);
  std::string text = text_of(value, std::chars_format::scientific, 2);
  double near = 0;
  std::from_chars(text.data(), text.data() + text.size(), near);
  if (near >= value) return rounded(near);
  return rounded(near + std::pow(10.0, std::stoi(text.substr(text.find('e') + 1)) - 2));
}

inline std::string counted(int64_t count, const std::string& noun) {
  return text_of(count) + " " + noun + (count == 1 ? "" : "s");
}

inline std::string value_text(const Scalar& value, DType dtype) {
  const auto part = [dtype](double x) {
    return part_of(dtype) == DType::float64 ? text_of(x) : text_of(static_cast<float>(x));
  };
  if (dtype == DType::boolean) return value.to<bool>() ? "true" : "false";
  if (dtype == DType::uint64) return text_of(value.to<uint64_t>());
  if (is_integral(dtype)) return text_of(value.to<int64_t>());
  if (!is_complex(dtype)) return part(value.to<double>());
  return part(value.to<double>()) + (std::signbit(value.imag()) ? "" : "+") + part(value.imag()) +
         "j";
}

// "[a, b, c]", with one item for each dimension.
template <class Item>
std::string list_of(int64_t rank, const Item& item) {
  std::string text = "[";
  for (int d = 0; d < rank; ++d) text += (d > 0 ? ", " : "") + item(d);
  return text + "]";
}

inline std::string element_text(const Report& report, const Report::Element& element) {
  const auto actual = static_cast<DType>(report.actual_dtype);
  const auto expected = static_cast<DType>(report.expected_dtype);
  // Beside a double, the short form of a float could look like that double.
  const auto shown_as = [](DType own, DType other) {
    if (is_integral(own) || part_of(other) != DType::float64) return own;
    return is_complex(own) ? DType::complex128 : DType::float64;
  };
  const auto index = [&](int d) { return text_of(report.index_of(element, d)); };
  return (report.rank > 0 ? list_of(report.rank, index) + " " : "") +
         value_text(report.actual_at(element), shown_as(actual, expected)) + " vs " +
         value_text(report.expected_at(element), shown_as(expected, actual));
}

inline std::string rule_text(const Report& report) {
  const auto rule = static_cast<Rule>(report.rule);
  if (rule == Rule::ulps) return "within " + counted(report.allowed_ulps, "ULP");
  return std::string(rule == Rule::symmetric ? "symmetric, " : "") + "rtol " +
         text_of(report.rtol) + ", atol " + text_of(report.atol);
}

// Such as "the last 3 columns".
inline std::string range_text(const Report& report, int d) {
  const auto [size, begin, end] = report.axes[d];
  const int64_t back = report.rank - 1 - d;
  const char* noun = report.rank == 1                ? "element"
                     : back == 0                     ? "column"
                     : back == 1                     ? "row"
                     : back == 2 && report.rank <= 4 ? "channel"
                                                     : "slice";
  std::string text = std::string(noun) + "s " + text_of(begin) + " to " + text_of(end - 1);
  if (end - begin == 1) {
    text = std::string(noun) + " " + text_of(begin) + (end == size ? ", the last" : "");
  } else if (begin == 0 || end == size) {
    text = (begin == 0 ? "the first " : "the last ") + counted(end - begin, noun);
  }
  return report.rank > 2 ? text + " (dimension " + text_of(d) + ")" : text;
}

}  // namespace detail

// What the places of the mismatches have in common, or nothing. A range of indices counts if as
// many random places would lie within one of its width less than once in a hundred times.
inline std::string pattern_of(const Report& report) {
  using namespace detail;
  if (!is_sound(report) || report.mismatches < 2 || report.mismatches == report.count) return "";
  const auto count = static_cast<double>(report.mismatches);
  int64_t volume = 1;
  for (int d = 0; d < report.rank; ++d) volume *= report.axes[d].end - report.axes[d].begin;
  const bool is_whole = volume == report.mismatches;

  std::string ranges;
  bool is_named[kMaxRank] = {};
  for (int d = 0; d < report.rank; ++d) {
    const auto [size, begin, end] = report.axes[d];
    const auto share = static_cast<double>(end - begin) / static_cast<double>(size);
    const double chance = static_cast<double>(size - (end - begin) + 1) * std::pow(share, count);
    is_named[d] = end - begin < size && (is_whole || chance < 0.01);
    if (is_named[d]) ranges += (ranges.empty() ? "" : " and ") + range_text(report, d);
  }
  const int64_t tail = report.count - report.first_mismatches[0].position;
  if (!is_whole && tail == report.mismatches)
    return "exactly the last " + counted(tail, "element") + " in row-major order";
  if (ranges.empty()) return "";
  const auto slice = [&](int d) -> std::string {
    const auto [size, begin, end] = report.axes[d];
    if (!is_named[d]) return ":";
    return end - begin == 1 ? text_of(begin) : text_of(begin) + ":" + text_of(end);
  };
  return (is_whole ? "exactly " : "all in ") + ranges + ": " + list_of(report.rank, slice);
}

// A few lines, without a last line break. A pair of values is "actual vs expected".
inline std::string describe(const Report& report) {
  using namespace detail;
  if (!is_sound(report)) return "not a report";
  const auto actual = static_cast<DType>(report.actual_dtype);
  const auto expected = static_cast<DType>(report.expected_dtype);
  const double percent =
      100 * static_cast<double>(report.mismatches) / static_cast<double>(report.count);
  const bool is_nearly_all = percent > 99.9 && report.mismatches < report.count;
  std::string text = text_of(report.mismatches) + " of " + counted(report.count, "element") +
                     (report.mismatches == 1 ? " differs" : " differ");
  if (!report.passed()) text += " (" + (is_nearly_all ? "over 99.9" : rounded(percent)) + "%)";
  text += std::string(" in ") + name_of(actual) +
          (actual == expected ? "" : std::string(" vs ") + name_of(expected)) + " " +
          list_of(report.rank, [&](int d) { return text_of(report.axes[d].size); }) + "; " +
          rule_text(report);
  const auto line = [&text](const std::string& label, const std::string& content) {
    text += "\n  " + label + std::string(16 - label.size(), ' ') + content;
  };
  if (const std::string pattern = pattern_of(report); !pattern.empty()) line("pattern", pattern);
  if (report.nan_mismatches > 0) line("with a NaN", text_of(report.nan_mismatches));
  if (report.infinity_mismatches > 0) line("with infinity", text_of(report.infinity_mismatches));

  const auto peak = [&](const char* label, const std::string& size, const Report::Element& at) {
    if (at.position < 0) return;
    const bool is_innocent = at.is_close != 0 && !report.passed();
    line(label, size + (report.rank > 0 ? " at " : " for ") + element_text(report, at) +
                    (is_innocent ? " (which is close)" : ""));
  };
  const bool are_integers = is_integral(actual) && is_integral(expected);
  const bool is_exact = are_integers && report.max_ulps < UINT64_MAX;
  peak("max absolute", is_exact ? text_of(report.max_ulps) : rounded(report.max_absolute),
       report.max_absolute_at);
  peak("max relative", rounded(report.max_relative), report.max_relative_at);
  if (!are_integers) peak("max ULPs", text_of(report.max_ulps), report.max_ulps_at);

  const int64_t others = report.nan_mismatches + report.infinity_mismatches;
  if (report.mismatches > others) {
    std::string limits = "atol " + rounded_up(report.smallest_atol);
    if (std::isfinite(report.smallest_rtol))
      limits += " or rtol " + rounded_up(report.smallest_rtol);
    line(others > 0 ? "the rest need" : "would pass with", limits);
  }
  const char* label = "mismatches";
  for (const Report::Element& element : report.first_mismatches) {
    if (element.position >= 0) line(label, element_text(report, element));
    label = "";
  }
  const int64_t unlisted =
      report.mismatches - static_cast<int64_t>(std::size(report.first_mismatches));
  if (unlisted > 0) line("", "and " + text_of(unlisted) + " more");
  return text;
}

}  // namespace lanewise
