// Lanewise's C API, for C99 and later. It mirrors <lanewise.h>, where each part is explained.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "detail/op_table.h"
#include "detail/report_words.h"

// NOLINTBEGIN(modernize-use-using, performance-enum-size): this is C.
#ifdef __cplusplus
extern "C" {
#endif

// These three are bytes and not enums, whose size differs between compilers for Arm.

// lanewise_op_add, lanewise_op_lt and so on, as lanewise::Op names them.
typedef uint8_t lanewise_op;
#define LANEWISE_ENUMERATOR(name, ...) lanewise_op_##name,
enum { LANEWISE_FOR_EACH_OP(LANEWISE_ENUMERATOR) };
#undef LANEWISE_ENUMERATOR

typedef uint8_t lanewise_dtype;
enum {
  lanewise_bool,
  lanewise_uint8,
  lanewise_int8,
  lanewise_uint16,
  lanewise_int16,
  lanewise_uint32,
  lanewise_int32,
  lanewise_uint64,
  lanewise_int64,
  lanewise_float16,
  lanewise_bfloat16,
  lanewise_float32,
  lanewise_float64,
  lanewise_complex64,
  lanewise_complex128,
  lanewise_float8_e4m3fn,
  lanewise_float8_e5m2,
};

typedef uint8_t lanewise_code;
enum {
  lanewise_ok,
  lanewise_invalid_argument,
  lanewise_shape_mismatch,
  lanewise_unsupported_dtype,
  lanewise_overlap,
  lanewise_division_by_zero,
  lanewise_limit_exceeded,
  lanewise_device_failure,
  lanewise_left_out,
};

typedef struct lanewise_status {
  lanewise_code code;
  uint8_t length;  // Of the message, which also ends in a 0.
  char message[256];
} lanewise_status;

// Made by the three functions below. All zeros is no number.
typedef struct lanewise_number {
  union {
    int64_t integer;
    double real;
  } value;
  uint8_t kind;
} lanewise_number;

lanewise_number lanewise_boolean(bool value);
lanewise_number lanewise_integer(int64_t value);
lanewise_number lanewise_real(double value);

// A tensor, or the number if that is set. Strides count elements, and null means row-major.
typedef struct lanewise_input {
  const void* data;
  lanewise_dtype dtype;
  int rank;
  const int64_t* sizes;
  const int64_t* strides;
  lanewise_number number;
} lanewise_input;

typedef struct lanewise_output {
  void* data;
  lanewise_dtype dtype;
  int rank;
  const int64_t* sizes;
  const int64_t* strides;
} lanewise_output;

// Start from lanewise_default_options(), since later releases may add members.
typedef struct lanewise_options {
  lanewise_number alpha;  // No number means 1, here and for `value`.
  lanewise_number value;
  double rtol;
  double atol;
  double p;
  bool equal_nan;
  lanewise_dtype default_float;
  int64_t quant_min;  // By default the least int64, which stands for the limit of the dtype.
  int64_t quant_max;
  lanewise_dtype dtype;  // Of the result of quantize.
  bool per_token;
  lanewise_dtype out_dtype;  // Of the result of dequantize.
} lanewise_options;

lanewise_options lanewise_default_options(void);

// The host's thread pool. parallel_for calls `task` on disjoint ranges that cover [0, count), and
// returns when all are done.
typedef void (*lanewise_task)(int64_t begin, int64_t end, void* argument);
typedef struct lanewise_context {
  void (*parallel_for)(void* pool, int64_t count, int64_t grain, lanewise_task task,
                       void* argument);
  void* pool;
} lanewise_context;

// Computes `out = op(inputs)`, for one to three inputs. `options` and `context` may be null.
lanewise_status lanewise_apply(lanewise_op op, const lanewise_input* inputs, int count,
                               const lanewise_output* out, const lanewise_options* options,
                               const lanewise_context* context);

// Writes the dtype that the op computes.
lanewise_status lanewise_result_type(lanewise_op op, const lanewise_input* inputs, int count,
                                     const lanewise_options* options, lanewise_dtype* out);

// Writes the broadcast shape of two inputs to `rank` and to `sizes`, which has room for `capacity`.
lanewise_status lanewise_broadcast_shapes(const lanewise_input* self, const lanewise_input* other,
                                          int64_t* sizes, int capacity, int* rank);

// These run a fused program with one output, and with any number. `context` may be null.
lanewise_status lanewise_fused(const char* program, const lanewise_input* inputs, int count,
                               const lanewise_output* out, const lanewise_context* context);
lanewise_status lanewise_fused_multi(const char* program, const lanewise_input* inputs, int count,
                                     const lanewise_output* outputs, int output_count,
                                     const lanewise_context* context);

// A call that has been checked and scheduled once. It lives in the storage that it was prepared in.
typedef struct lanewise_plan lanewise_plan;

typedef struct lanewise_memory {
  void* data;
  size_t bytes;
} lanewise_memory;

#define LANEWISE_SCRATCH_BYTES_PER_THREAD ((size_t)136 * 1024)

// Storage that is enough for the plan of an op, or of a program.
size_t lanewise_plan_bytes(lanewise_op op);
size_t lanewise_fused_plan_bytes(const char* program);

// These write a plan, and ignore the tensors' data pointers. `options` may be null.
lanewise_status lanewise_prepare(lanewise_op op, const lanewise_input* inputs, int count,
                                 const lanewise_output* outputs, int output_count,
                                 const lanewise_options* options, lanewise_memory storage,
                                 const lanewise_plan** plan);
lanewise_status lanewise_prepare_fused(const char* program, const lanewise_input* inputs, int count,
                                       const lanewise_output* outputs, int output_count,
                                       lanewise_memory storage, const lanewise_plan** plan);

// Takes a pointer for each input and output of the plan. `context` and `scratch` may be null.
lanewise_status lanewise_run(const lanewise_plan* plan, const void* const* inputs, int count,
                             void* const* outputs, int output_count,
                             const lanewise_context* context, const lanewise_memory* scratch);

enum { lanewise_rule_asymmetric, lanewise_rule_symmetric, lanewise_rule_ulps };

// Each rule reads only the members that concern it, and the symmetric one takes NaN as equal to
// NaN.
typedef struct lanewise_tolerance {
  double rtol;
  double atol;
  int64_t ulps;
  uint8_t rule;
  bool equal_nan;
} lanewise_tolerance;

// Writes where two tensors differ, and by how much. `tolerance` and `context` may be null.
lanewise_status lanewise_compare(const lanewise_input* actual, const lanewise_input* expected,
                                 const lanewise_tolerance* tolerance, lanewise_report* report,
                                 const lanewise_context* context);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using, performance-enum-size)
