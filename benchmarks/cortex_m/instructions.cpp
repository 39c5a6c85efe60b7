// Counts the instructions of calls through the C API, beside plain loops that have to give the same
// bytes. It runs on bare metal under `qemu -icount shift=7`, where SysTick follows the
// instructions.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <utility>

#include "lanewise_c.h"

namespace {

// NOLINTBEGIN(performance-no-int-to-ptr): SysTick's registers.
volatile uint32_t& systick(int word) { return reinterpret_cast<uint32_t*>(0xe000e010)[word]; }
// NOLINTEND(performance-no-int-to-ptr)

constexpr uint32_t kTickMask = 0xffffff;

void check(const lanewise_status& status) {
  if (status.code == lanewise_ok) return;
  std::puts(status.message);
  std::exit(EXIT_FAILURE);
}

// Between the two readings there is the call, with the setting up of its arguments.
template <class Function, class... Arguments>
[[gnu::noinline]] uint32_t ticks_of(Function function, Arguments... arguments) {
  const uint32_t before = systick(2);
  if constexpr (std::is_void_v<decltype(function(arguments...))>) {
    function(arguments...);
    return (before - systick(2)) & kTickMask;
  } else {
    const lanewise_status status = function(arguments...);
    const uint32_t after = systick(2);
    check(status);
    return (before - after) & kTickMask;
  }
}

constexpr uint32_t kKnownInstructions = 1000000;
uint32_t known_ticks;

void calibrate() {
  systick(1) = kTickMask;
  systick(0) = 5;  // It counts down, on the processor's clock.
  known_ticks = ticks_of([] {
    uint32_t left = kKnownInstructions / 2;
    asm volatile(".syntax unified\n1: subs %0, #1\nbne 1b" : "+r"(left)::"cc");
  });
}

template <class... Call>
int instructions_of(Call... call) {
  const uint64_t ticks = ticks_of(call...);
  return static_cast<int>((ticks * kKnownInstructions + known_ticks / 2) / known_ticks) - 1;
}

enum Form : uint8_t { kSame, kNumber, kRow, kColumn };

// The first operand is [batch, rows, cols]. The form says how the others lie against it.
struct Shape {
  const char* name;
  Form form;
  int rows, cols;
  int batch = 1;
  bool is_prepared = false;
  bool is_in_place = false;
};

constexpr Shape kUsualShapes[] = {{"4096", kSame, 1, 4096}, {"4096, number", kNumber, 1, 4096}};

constexpr Shape kOtherShapes[] = {
    {"16", kSame, 1, 16},
    {"16, prepared", kSame, 1, 16, 1, true},
    {"4096, in place", kSame, 1, 4096, 1, false, true},
    {"256x16, row", kRow, 256, 16},
    {"1365x3, row", kRow, 1365, 3},
    {"141x29, row", kRow, 141, 29},
    {"256x16, column", kColumn, 256, 16},
    {"1365x3, column", kColumn, 1365, 3},
    {"585x7, column", kColumn, 585, 7},
    {"4x16x64, column", kColumn, 16, 64, 4},
};

alignas(8) char memory[5][4096 * sizeof(int64_t)];
alignas(8) char plan_storage[8192];

// What one would write by hand, with the sizes known only at run time.
template <Form kForm, class Out, class T, class F>
[[gnu::noinline]] void plain(F f, Out* out, const T* a, const T* b, const T* c, int rows,
                             int cols) {
  for (int row = 0; row < rows; ++row, out += cols, a += cols) {
    if (kForm == kSame || kForm == kRow) {
      for (int i = 0; i < cols; ++i) out[i] = f(a[i], b[i], c[i]);
    } else {
      const T y = b[row];
      const T z = c[row];
      for (int i = 0; i < cols; ++i) out[i] = f(a[i], y, z);
    }
  }
}

template <class T>
struct Type {
  const char* name;
  lanewise_dtype dtype;
};

// The operands are in `memory`.
int count_call(lanewise_op op, int arity, const Shape& s, lanewise_dtype dtype,
               lanewise_dtype out_dtype, void* to, const lanewise_number (&numbers)[2]) {
  const int64_t whole[] = {s.batch, s.rows, s.cols};
  const int64_t column[] = {s.rows, 1};
  const int rank = s.batch > 1 ? 3 : s.rows > 1 ? 2 : 1;
  lanewise_input in[3] = {{memory[0], dtype, rank, whole + 3 - rank, nullptr, {}}};
  for (int i = 1; i < 3; ++i) {
    in[i] = {memory[i], dtype, 1, whole + 2, nullptr, {}};
    if (s.form == kColumn) in[i] = {memory[i], dtype, 2, column, nullptr, {}};
    if (s.form == kNumber) in[i].number = numbers[i - 1];
  }
  const lanewise_output out{to, out_dtype, rank, in[0].sizes, nullptr};
  if (!s.is_prepared) return instructions_of(lanewise_apply, op, in, arity, &out, nullptr, nullptr);
  const lanewise_plan* plan = nullptr;
  check(lanewise_prepare(op, in, arity, &out, 1, nullptr, {plan_storage, sizeof(plan_storage)},
                         &plan));
  const void* data[] = {memory[0], memory[1], memory[2]};
  return instructions_of(lanewise_run, plan, data, arity, &to, 1, nullptr, nullptr);
}

template <class T>
void fill() {
  uint32_t state = 1;
  for (int operand = 0; operand < 3; ++operand) {
    for (int i = 0; i < 4096; ++i) {
      state = state * 1664525 + 1013904223;
      const int value = static_cast<int>(state >> 16) % 100 + 1;
      reinterpret_cast<T*>(memory[operand])[i] =
          static_cast<T>(std::is_signed_v<T> && state >> 31 != 0 ? -value : value);
    }
  }
}

// The plain loop's results are in the last part of `memory`.
void report(const char* op, const char* dtype, const Shape& s, int ours, int theirs,
            const char* results, size_t size) {
  std::printf("%s %s %s: %d %d\n", op, dtype, s.name, ours, theirs);
  if (std::memcmp(results, memory[4], size * s.batch * s.rows * s.cols) == 0) return;
  std::puts("the results differ");
  std::exit(EXIT_FAILURE);
}

template <class T, class F>
void run(const char* name, lanewise_op op, int arity, Type<T> type, const Shape& s, F f) {
  constexpr bool kGivesBool = std::is_same_v<decltype(f(T{}, T{}, T{})), bool>;
  using Out = std::conditional_t<kGivesBool, bool, T>;
  if ((arity == 1 && s.form != kSame) || (kGivesBool && s.is_in_place)) return;
  fill<T>();
  const T* a = reinterpret_cast<T*>(memory[0]);
  const T* b = reinterpret_cast<T*>(memory[1]);
  const T* c = reinterpret_cast<T*>(memory[2]);
  auto* expected = reinterpret_cast<Out*>(memory[4]);
  const auto loop =
      s.form == kSame || s.form == kRow ? plain<kRow, Out, T, F> : plain<kColumn, Out, T, F>;
  int theirs = 0;
  for (int at = 0; at < s.batch * s.rows * s.cols; at += s.rows * s.cols)
    theirs += instructions_of(loop, f, expected + at, a + at, b, c, s.rows, s.cols);

  const auto number = [](T x) {
    return std::is_integral_v<T> ? lanewise_integer(static_cast<int64_t>(x))
                                 : lanewise_real(static_cast<double>(x));
  };
  char* to = memory[s.is_in_place ? 0 : 3];
  const int ours =
      count_call(op, arity, s, type.dtype, kGivesBool ? lanewise_dtype{lanewise_bool} : type.dtype,
                 to, {number(*b), number(*c)});
  report(name, type.name, s, ours, theirs, to, sizeof(Out));
}

// NaN wins in these, as it does in Lanewise.
template <class T>
T larger(T a, T b) {
  return a > b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
}

template <class T>
T smaller(T a, T b) {
  return a < b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
}

template <class T>
void run_ops(Type<T> type, bool with_other_shapes) {
  const auto each = [&](const char* name, lanewise_op op, int arity, auto f) {
    for (const Shape& s : kUsualShapes) run(name, op, arity, type, s, f);
    if (!with_other_shapes || (op != lanewise_op_add && op != lanewise_op_lt)) return;
    for (const Shape& s : kOtherShapes) run(name, op, arity, type, s, f);
  };
#define LANEWISE_CASE(op, arity, result) \
  each(#op, lanewise_op_##op, arity,     \
       [](T a, [[maybe_unused]] T b, [[maybe_unused]] T c) { return (result); })
  LANEWISE_CASE(add, 2, a + b);
  LANEWISE_CASE(sub, 2, a - b);
  LANEWISE_CASE(mul, 2, a * b);
  LANEWISE_CASE(maximum, 2, larger(a, b));
  LANEWISE_CASE(clamp, 3, smaller(larger(a, b), c));
  LANEWISE_CASE(lt, 2, a < b);
  LANEWISE_CASE(ge, 2, a >= b);
  LANEWISE_CASE(eq, 2, a == b);
  LANEWISE_CASE(neg, 1, -a);
  if constexpr (std::is_integral_v<T>) {
    LANEWISE_CASE(bitwise_and, 2, a & b);
    LANEWISE_CASE(absdiff, 2, a > b ? a - b : b - a);
  } else {
    LANEWISE_CASE(div, 2, a / b);
    LANEWISE_CASE(abs, 1, std::fabs(a));
  }
#undef LANEWISE_CASE
}

// Inputs and output have scales of their own. The plain loop has the reference's steps.
struct Quantized {
  const char* name;
  const char* steps;  // From t2 on, after each input has been dequantized.
  int8_t (*reference)(float a, float b);
};

int8_t quantized(float x) {
  return static_cast<int8_t>(
      smaller(larger(std::nearbyint(x * (1 / 0x1.9p-4F)) - 7, -128.0F), 127.0F));
}

float dequantized(int8_t x, float scale, int zero_point) {
  return static_cast<float>(x - zero_point) * scale;
}

#define LANEWISE_QUANTIZE(step) "; quantize t" #step " 0x1.9p-4 -7"

constexpr Quantized kQuantized[] = {
    {"add", "add t1 t0" LANEWISE_QUANTIZE(2), [](float a, float b) { return quantized(a + b); }},
    {"mul", "mul t1 t0" LANEWISE_QUANTIZE(2), [](float a, float b) { return quantized(a * b); }},
    {"add and relu", "add t1 t0; relu t2" LANEWISE_QUANTIZE(3),
     [](float a, float b) { return quantized(larger(a + b, 0.0F)); }},
    {"lt", "lt t1 t0", [](float a, float b) { return static_cast<int8_t>(a < b); }},
    {"maximum", "maximum t1 t0" LANEWISE_QUANTIZE(2),
     [](float a, float b) { return quantized(larger(a, b)); }},
    {"mul and add",
     "mul t1 t0" LANEWISE_QUANTIZE(
         2) "; dequantize t3 0x1.9p-4 -7; dequantize x0 0x1.3p-5 3; add t4 t5" LANEWISE_QUANTIZE(6),
     [](float a, float b) { return quantized(dequantized(quantized(a * b), 0x1.9p-4F, -7) + a); }},
};

void run_quantized(const Quantized& formula, const Shape& s) {
  char program[256];
  std::snprintf(program, sizeof(program),
                "2 float32; dequantize x1 0x1.bp-5 -20; dequantize x0 0x1.3p-5 3; %s",
                formula.steps);
  fill<int8_t>();
  const auto* a = reinterpret_cast<int8_t*>(memory[0]);
  const auto* b = reinterpret_cast<int8_t*>(memory[1]);
  auto* expected = reinterpret_cast<int8_t*>(memory[4]);
  const auto f = [&](int8_t x, int8_t y, int8_t /*unused*/) {
    return formula.reference(dequantized(x, 0x1.3p-5F, 3), dequantized(y, 0x1.bp-5F, -20));
  };
  using F = decltype(f);
  const auto loop =
      s.form == kColumn ? plain<kColumn, int8_t, int8_t, F> : plain<kRow, int8_t, int8_t, F>;
  int theirs = 0;
  for (int at = 0; at < s.batch * s.rows * s.cols; at += s.rows * s.cols)
    theirs += instructions_of(loop, f, expected + at, a + at, b, b, s.rows, s.cols);

  const int64_t whole[] = {s.batch, s.rows, s.cols};
  const int64_t other[] = {s.form == kColumn ? s.rows : 1, s.form == kColumn ? 1 : s.cols};
  const lanewise_input in[] = {{a, lanewise_int8, 3, whole, nullptr, {}},
                               {b, lanewise_int8, 2, other, nullptr, {}}};
  const bool compares = std::strstr(formula.steps, "quantize") == nullptr;
  const lanewise_dtype dtype = compares ? lanewise_bool : lanewise_int8;
  const lanewise_output out{memory[3], dtype, 3, whole, nullptr};
  int ours = 0;
  if (s.is_prepared) {
    const lanewise_plan* plan = nullptr;
    check(lanewise_prepare_fused(program, in, 2, &out, 1, {plan_storage, sizeof(plan_storage)},
                                 &plan));
    const void* data[] = {a, b};
    ours = instructions_of(lanewise_run, plan, data, 2, &out.data, 1, nullptr, nullptr);
  } else {
    ours = instructions_of(lanewise_fused, program, in, 2, &out, nullptr);
  }
  report(formula.name, "quantized", s, ours, theirs, memory[3], 1);
}

void run_quantized() {
  for (const Quantized& formula : kQuantized) {
    run_quantized(formula, kUsualShapes[0]);
    run_quantized(formula, {"4096, prepared", kSame, 1, 4096, 1, true});
  }
  for (Shape s : kOtherShapes) {
    if (s.form == kSame) continue;
    run_quantized(kQuantized[0], s);
    char name[32];
    std::snprintf(name, sizeof(name), "%s, prepared", std::exchange(s.name, name));
    s.is_prepared = true;
    run_quantized(kQuantized[0], s);
  }
}

}  // namespace

int main() {
  calibrate();
  run_ops(Type<float>{"float32", lanewise_float32}, true);
  run_ops(Type<int8_t>{"int8", lanewise_int8}, true);
  run_ops(Type<uint8_t>{"uint8", lanewise_uint8}, false);
  run_ops(Type<int16_t>{"int16", lanewise_int16}, false);
  run_ops(Type<int32_t>{"int32", lanewise_int32}, true);
  run_ops(Type<int64_t>{"int64", lanewise_int64}, false);
  run_quantized();
}
