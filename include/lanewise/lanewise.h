// Lanewise's public C++ API. It needs no torch, allocates nothing, and never throws or aborts.
// Names in lanewise::detail, and the paths of the headers below, are not part of it.
#pragma once

#include "detail/context.h"
#include "detail/dtype.h"
#include "detail/op_table.h"
#include "detail/report.h"
#include "detail/scalar.h"
#include "detail/status.h"
#include "detail/tolerance.h"
#include "detail/view.h"

namespace lanewise {

// Each op reads only the options that concern it.
struct Options {
  Scalar alpha = 1;  // add, sub and rsub

  double rtol = 1e-5;  // isclose and allclose
  double atol = 1e-8;
  bool equal_nan = false;

  // The result of dividing integers, and of an integer tensor with a float scalar.
  DType default_float = DType::float32;

  Scalar value = 1;  // addcmul and addcdiv
  double p = 2;      // dist

  // quantize, whose limits are by default those of its dtype.
  static constexpr int64_t kOfDType = INT64_MIN;
  int64_t quant_min = kOfDType;
  int64_t quant_max = kOfDType;
  DType dtype = DType::int8;
  bool per_token = false;  // Adds the zero point before it rounds.

  DType out_dtype = DType::float32;  // dequantize
};

// Computes `out = op(self, other)`. `out` has the broadcast shape, or for allclose, equal and dist
// one element. It may be an input exactly, but may not overlap one in part. After an error it is
// untouched.
Status apply(Op op, const Operand& self, const Operand& other, const MutableView& out,
             const Options& options = {}, const Context& context = {});

// The same for an op of one operand, and of three, which come in the order that torch has them in.
Status apply_unary(Op op, const Operand& self, const MutableView& out, const Options& options = {},
                   const Context& context = {});
Status apply_ternary(Op op, const Operand& first, const Operand& second, const Operand& third,
                     const MutableView& out, const Options& options = {},
                     const Context& context = {});

// The dtype that the op computes. `out` may have any dtype of that category or a higher one, except
// for the reductions, copy, the masked ops, quantize and dequantize.
Result<DType> result_type(Op op, const Operand& self, const Operand& other,
                          const Options& options = {});
Result<DType> result_type_unary(Op op, const Operand& self, const Options& options = {});
Result<DType> result_type_ternary(Op op, const Operand& first, const Operand& second,
                                  const Operand& third, const Options& options = {});

// Finds where two tensors differ and by how much, in one pass. They broadcast, and their dtypes may
// differ. The report is the same on every target, and for any number of threads.
Result<Report> compare(const View& actual, const View& expected, const Tolerance& tolerance = {},
                       const Context& context = {});

// Runs a program of docs/programs.md over `count` inputs, in one pass. <lanewise_formula.h> writes
// one from C++ operators. `out` has the result's dtype and shape, and may overlap as in apply. An
// error leaves it untouched, unless it is an integer division by a 0 that the program computed.
Status fused(const char* program, const View* inputs, int count, const MutableView& out,
             const Context& context = {});

// The same for a program with any number of outputs. Each may be any input exactly, and every step
// then reads the old values. No two outputs may share memory.
Status fused_multi(const char* program, const View* inputs, int count, const MutableView* outputs,
                   int output_count, const Context& context = {});

// The dtype of a program's first output.
Result<DType> fused_result_type(const char* program, const View* inputs, int count);

// A call that has been checked and scheduled once, to run on any data of the same dtypes, shapes
// and strides. It lives in the storage that prepare was given, which must not move or change. It
// needs no cleanup, and any number of threads may run it at once.
class Plan;

// Storage that is enough for the plan, if no tensor has more than kMaxRank dimensions. prepare
// takes less for fewer, and its error says how much.
size_t plan_bytes(Op op);
size_t plan_bytes(const char* program);

// These make the checks of apply and fused, but ignore the views' data pointers. Numbers and
// options become constants of the plan; one that changes must be a 0-dim tensor. Every op has one
// output. masked_scatter has no plan.
Result<const Plan*> prepare(Op op, const Operand* inputs, int count, const MutableView* outputs,
                            int output_count, Memory storage, const Options& options = {});
Result<const Plan*> prepare(const char* program, const View* inputs, int count,
                            const MutableView* outputs, int output_count, Memory storage);

// Takes a pointer for each input and output of prepare, and ignores that of a number. It refuses
// null pointers, overlaps and zero divisors as apply does.
//
// Scratch memory is optional. With kScratchBytesPerThread of it for each thread, transposed
// operands take larger tiles. The call then uses no more threads than it has scratch for.
Status run(const Plan* plan, const void* const* inputs, int count, void* const* outputs,
           int output_count, const Context& context = {}, Memory scratch = {});

// Writes the broadcast shape to `sizes`, which has room for `capacity` dimensions.
Result<Shape> broadcast_shapes(Shape self, Shape other, int64_t* sizes, int capacity);

}  // namespace lanewise
