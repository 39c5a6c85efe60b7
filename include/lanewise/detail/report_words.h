// What a comparison found, for C and C++. The op lanewise::compare gives these same 113 words as a
// tensor of int64, and exported models hold that op, so the layout never changes.
#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

// NOLINTBEGIN(modernize-use-using): this is C.

// The member is the one that the tensor's dtype calls for. bool is an integer.
typedef union lanewise_value {
  int64_t integer;
  uint64_t unsigned_integer;
  double parts[2];  // Real and imaginary.
} lanewise_value;

typedef struct lanewise_element {
  int64_t position;  // In row-major order, in the broadcast shape; -1 if there is no such element.
  int64_t is_close;
  lanewise_value actual, expected;
} lanewise_element;

// One dimension. Every mismatch has an index in [begin, end).
typedef struct lanewise_axis {
  int64_t size, begin, end;
} lanewise_axis;

typedef struct lanewise_report {
  int64_t mismatches;  // With the two kinds below.
  int64_t nan_mismatches;
  int64_t infinity_mismatches;
  int64_t count;

  // These five are of all the pairs of finite values, so a NaN hides nothing. Each tolerance is the
  // least that passes beside the other one as it was given, or infinity if none does.
  double smallest_atol, smallest_rtol;
  double max_absolute;  // Rounded. For two integers, max_ulps is the exact difference.
  double max_relative;  // To what the rule multiplies by rtol.
  uint64_t max_ulps;    // It stops at UINT64_MAX, which only int64 beside uint64 can pass.

  // The first element with that difference, unless it is 0.
  lanewise_element max_absolute_at, max_relative_at, max_ulps_at;
  lanewise_element first_mismatches[5];

  // The tolerance, as it held for these dtypes.
  int64_t rule;
  double rtol, atol;
  int64_t allowed_ulps, equal_nan;

  int64_t actual_dtype, expected_dtype;

  // The broadcast shape. Of more than 16 dimensions, the leading ones count as one. The ranges are
  // tight in the last 8 dimensions that are longer than 1.
  int64_t rank;
  lanewise_axis axes[16];
} lanewise_report;

// NOLINTEND(modernize-use-using)
