// The part of the conformance program that tries the lengths and forms of dense rows.
#pragma once

#include "kernels/core/flush.h"
#include "tests/targets/hashes.h"

namespace lanewise::test {

// One operand of run_dense_rows, with its own shape.
struct RowOperand {
  // The kinds are the whole shape, a row, a column, a slice of longer rows, and a single value.
  MutableView lay(char* base, DType dtype, int kind, const int64_t (&whole)[3], Mixer& random) {
    sizes = {kind % 3 == 0 ? whole[0] : 1, kind == 1 ? 1 : whole[1], kind == 2 ? 1 : whole[2]};
    strides = {whole[1] * (whole[2] + 1), whole[2] + 1, 1};
    base += random.below(8) == 0 ? 1 : size_of(dtype) * random.below(2);
    return view = {base,
                   dtype,
                   {sizes.data(), kind == 4 ? 0 : 3},
                   kind == 3 ? strides.data() : nullptr};
  }

  std::array<int64_t, 3> sizes{}, strides{};
  MutableView view;
};

// Dense rows of many lengths, as small processors have loops for: in place, prepared and unaligned
// too. Most values are ordinary, so that only some vectors have a subnormal.
inline void call_on_rows(Op op, DType dtype, Mixer random, Tally& tally) {
  const OpInfo& row = detail::info_of(op);
  const int count = row.operands.count();
  const int room = int{sizeof(memory[0])} / size_of(dtype) - 1;
  const int batch = 1 + random.below(5) / 4;
  const int cols = 1 + random.below(random.below(2) == 0 ? 16 : 130);
  const int64_t whole[] = {batch, 1 + random.below(detail::smaller(room / batch / (cols + 1), 200)),
                           cols};
  const int main = random.below(count);
  RowOperand tensors[4];
  Operand in[] = {false, false, false};
  for (int i = 0; i < count; ++i) {
    const bool is_mask = i == row.operands.mask;
    const int kind = i == main ? random.below(5) / 4 * 3 : random.below(6);
    const View view = tensors[i].lay(memory[i], is_mask ? DType::boolean : dtype,
                                     detail::smaller(kind, 4), whole, random);
    char* data = static_cast<char*>(tensors[i].view.data);
    const bool has_zeros = !row.has(detail::kDivides);
    const Filling usual{random.below(4) != 0, has_zeros, false};
    fill(data, batch * whole[1] * (cols + 1), view.dtype, usual, {random()});
    for (int rare = random.below(4); rare > 0; --rare) {
      char* at = data + ptrdiff_t{size_of(view.dtype)} * random.below(room);
      fill(at, 1, view.dtype, {false, has_zeros, false}, {random()});
    }
    in[i] = kind == 5 && !is_mask ? Operand(1 + random.below(99)) : view;
  }
  if (!selected_result(op, in, {})) return;
  const DType result = detail::gives_bool(row.family) ? DType::boolean : dtype;
  const int out_kind = random.below(5) / 4 * 3;
  const MutableView fresh = tensors[3].lay(memory[3], result, out_kind, whole, random);
  const bool is_in_place = in[main].dtype() == result && random.below(3) == 0;
  const MutableView out = is_in_place ? tensors[main].view : fresh;
  if (!is_in_place) fill(static_cast<char*>(out.data), room, result, {true, true, true}, random);

  // A caller's flags neither change a result nor are lost.
  const uint32_t flags = random.below(4) == 0 ? detail::kFlushFlags : 0;
  detail::set_float_status((detail::float_status() & ~detail::kFlushFlags) | flags);
  const Status status =
      random.below(3) == 0 ? measured_run(op, in, count, out) : measured_call(op, in, count, out);
  tally.hash.take(detail::kVectorsFlush ? flags & ~detail::float_status() : 0);
  tally.hash.take(static_cast<uint64_t>(status.code()));
  if (!status.ok()) return;
  ++tally.calls;
  for (ptrdiff_t i = 0; i < batch * whole[1] * (cols + 1); ++i)
    tally.hash.take(canonical_bits(result, static_cast<char*>(out.data) + i * size_of(result)));
}

inline void run_dense_rows(Op first, Op last, const char* name) {
  Tally tally;
  for (int index = static_cast<int>(first); index <= static_cast<int>(last); ++index) {
    const auto op = static_cast<Op>(index);
    const OpInfo& row = detail::info_of(op);
    if (!selected::Ops::has(op) || row.kind != detail::Kind::map || row.is_costly) continue;
    for (int type = 0; type <= static_cast<int>(DType::float32); ++type) {
      const auto dtype = static_cast<DType>(type);
      if (!holds(selected::kDTypes, dtype) || !row.has_loop(type) || size_of(dtype) > 4) continue;
      Mixer seeds{static_cast<uint64_t>(index) << 40 | type};
      for (int round = 0; round < (dtype == DType::float32 ? 100 : 25); ++round)
        call_on_rows(op, dtype, {seeds()}, tally);
    }
  }
  if (tally.calls > 0) tally.print(name);
}

}  // namespace lanewise::test
