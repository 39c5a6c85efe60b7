#include "kernels/compact/rows.h"

#include "kernels/compact/streams.h"
#include "kernels/selected.h"

namespace lanewise::detail::compact {
namespace {

// Shorter rows than this cost more to start than to compute.
constexpr Index kShortBytes = 16;

// Repeats each value along its row, and past it: the next row writes over that. Rows are shorter
// than kShortBytes.
template <class T>
[[gnu::noinline]] void spread(char* to, const Place& column, Index cols, Index rows) {
  const char* from = column.data;
  const Index step = column.step;
  repeat(rows, [&]() LANEWISE_INLINED {
    const uint32_t word =
        reinterpret_cast<const Aligned<T>*>(from)->value * (~0U / static_cast<T>(~0U));
    char* at = static_cast<char*>(__builtin_assume_aligned(to, sizeof(T)));
    unrolled<(kShortBytes - sizeof(T) + 3) / 4>(
        [&](int i) LANEWISE_INLINED { store(at + i * kSizeOf<uint32_t>, word); });
    from += step;
    to += cols * kSizeOf<T>;
  });
}

constexpr bool has_size(int size) {
  return set_where(kDTypeCount, [=](int i) {
           return holds(selected::kDTypes, i) && size_of(static_cast<DType>(i)) == size;
         }) != 0;
}

LANEWISE_ALWAYS_INLINE auto spreader_for(int size) {
  if constexpr (has_size(1) || selected::kHasMask) {
    if (size == 1) return spread<uint8_t>;
  }
  if constexpr (has_size(2)) {
    if (size == 2) return spread<uint16_t>;
  }
  return spread<uint32_t>;
}

// Takes many short rows as fewer long ones, if the only obstacle is one broadcast row or column.
// That is repeated in a buffer. It leaves in `t` the rows that it has not done.
[[gnu::noinline]] void join_rows(const DenseLoops& loops, Rows& t) {
  constexpr Index kBufferBytes = 256;
  int staged = kOut;
  for (int slot = 0; loops.sizes[slot] != 0; ++slot) {
    if (t[slot].step == t.cols * t[slot].stride) continue;
    if (staged != kOut || (t[slot].stride != 0 && t[slot].step != 0)) return;
    staged = slot;
  }
  const bool is_column = t[staged].stride == 0;
  const Index row_bytes = t.cols * larger(loops.sizes[kOut], loops.sizes[kLeft]);
  if (staged == kOut || row_bytes >= (is_column ? kShortBytes : kBufferBytes / 4)) return;

  // A multiple of 4, so that no row of the result has a tail.
  const Index group = smaller(kBufferBytes / row_bytes, t.rows) & -4;
  const int size = loops.sizes[staged];
  alignas(4) char buffer[kBufferBytes + kShortBytes];
  Rows joined = t;
  joined[staged] = {buffer, size, 0};
  joined.cols *= group;
  joined.rows = is_column ? 1 : t.rows / group;
  for (int slot = 0; slot < kSlotCount; ++slot) joined[slot].step *= group;
  for (Index i = 0, bytes = t.cols * t[staged].stride; i < group * bytes; ++i)
    buffer[i] = i < bytes ? t[staged].data[i] : buffer[i - bytes];

  const DenseLoop loop = choose_loop(loops, joined);
  if (selected::Ops::has(Op::clamp) && loop == nullptr) return;
  const Index rows = group * joined.rows;
  for (; t.rows >= rows; t.rows -= rows) {
    if (is_column) spreader_for(size)(buffer, t[staged], t.cols, rows);
    for (int slot = 0; slot < kSlotCount; ++slot) {
      joined[slot].data = slot == staged ? buffer : t[slot].data;
      t[slot].data += rows * t[slot].step;
    }
    loop(joined);
  }
}

}  // namespace

DenseLoop choose_loop(const DenseLoops& loops, Rows& rows) {
  unsigned constants = 0;
  for (int slot = 0; loops.sizes[slot] != 0; ++slot) {
    const Place& x = rows[slot];
    const Index size = loops.sizes[slot];
    if ((reinterpret_cast<uintptr_t>(x.data) & (size - 1)) != 0) return nullptr;
    if (x.stride == size) continue;
    if (x.stride != 0 || slot == kOut) return nullptr;
    constants |= 1U << (slot - kLeft);
  }
  if (constants % 2 != 0 && constants != 1) return nullptr;
  if (constants == 1 && loops.commutes) {
    std::swap(rows.left, rows.right);
    constants = 2;
  }
  return loops.by_access[smaller(constants, static_cast<unsigned>(Access::last_two_constant))];
}

bool run_dense(const DenseLoops* loops, Rows& rows) {
  const DenseLoop loop = loops != nullptr ? choose_loop(*loops, rows) : nullptr;
  if (loop == nullptr) return false;
  if (may_join(rows)) join_rows(*loops, rows);
  if (rows.rows > 0) loop(rows);
  return true;
}

}  // namespace lanewise::detail::compact
