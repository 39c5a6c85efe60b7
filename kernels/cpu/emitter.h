// Writes the instructions that move a schedule's values, and gives those their buffers.
#pragma once

#include "kernels/cpu/tiling.h"

namespace lanewise::detail {

class Emitter {
 public:
  // A value, and who is to free its buffer.
  struct Held {
    Value value;
    bool is_temporary = false;  // Whether its next reader is.
    int8_t guard = Instruction::kAlways;
  };

  explicit Emitter(Schedule& schedule)
      : s_(schedule), tile_(extent_along(s_.space.width > 1, s_.space.height() > 1)) {}

  Extent extent_along(bool along_cols, bool along_rows) const {
    if (s_.space.flat) return along_cols || along_rows ? kWhole : kSingle;
    return static_cast<Extent>((along_cols ? kAlongCols : 0) | (along_rows ? kAlongRows : 0));
  }

  Extent extent_of_tile() const { return tile_; }

  Value tensor(int slot, DType dtype) {
    const TileSpace& space = s_.space;
    bool along_cols = space.dims[0].stride[slot] != 0;
    for (int d = 1; d < space.span; ++d) along_cols |= space.dims[d].stride[slot] != 0;
    const Extent extent = extent_along(along_cols, space.dims[space.span].stride[slot] != 0);
    if ((extent & kAlongCols) != 0) s_.widest = larger(s_.widest, size_of(dtype));
    return {Value::tensor, slot, extent, size_of(dtype)};
  }

  // Whether a loop can take the value's rows, or the value itself if it is a column, where they
  // are.
  bool is_contiguous(Value x) const {
    const TileSpace& space = s_.space;
    if (x.home() != Value::tensor || x.extent() == kSingle) return true;
    if (!space.flat)
      return space.dims[x.extent() == kAlongRows ? 1 : 0].stride[x.index()] == x.size();
    return is_dense(space, space.span + 1, x.index(), x.size());
  }

  Instruction& emit(Instruction::Kind kind, Value to, Value from,
                    int8_t guard = Instruction::kAlways) {
    if (guard != Instruction::kAlways) s_.guards |= 1U << guard;
    Instruction& next = s_.instructions[s_.instruction_count++];
    next.to = to;
    next.from[0] = from;
    next.kind = kind;
    next.count = 1;
    next.guard = guard;
    return next;
  }

  void copy(Value to, const Held& from) {
    emit(Instruction::copy, to, from.value, from.guard).copier =
        s_.table.copy_kernels->copy[__builtin_ctz(to.size())];
    release(from);
  }

  void convert(Value to, DType to_dtype, const Held& from, DType from_dtype) {
    emit(Instruction::convert, to, from.value, from.guard).converter =
        s_.table.converter(from_dtype, to_dtype);
    release(from);
  }

  // One that stays from tile to tile is a buffer that no other instruction writes.
  Value allocate(Extent extent, int size, bool stays = false) {
    Pool& pool = extent == kSingle ? singles_ : buffers_;
    const int index = stays ? pool.count : __builtin_ctzll(~pool.taken);
    pool.taken |= set_of(index);
    pool.count = larger(pool.count, index + 1);
    if (extent == kSingle) return {Value::single, index, extent, size};
    s_.buffer_count = pool.count;
    s_.widest = larger(s_.widest, size);
    if (extent == tile_ && !holds(busy_, index)) {
      busy_ |= set_of(index);
      s_.busy_bytes += size;
      s_.widest_busy = larger(s_.widest_busy, size);
    }
    return {Value::buffer, index, extent, size};
  }

  void release(const Held& x) {
    if (x.is_temporary) release(x.value);
  }

  void release(Value x) {
    if (x.home() == Value::buffer) buffers_.taken &= ~set_of(x.index());
    if (x.home() == Value::single) singles_.taken &= ~set_of(x.index());
  }

 protected:
  Schedule& s_;

 private:
  struct Pool {
    Set taken = 0;
    int count = 0;
  };

  Extent tile_;
  Pool buffers_, singles_;
  Set busy_ = 0;
};

}  // namespace lanewise::detail
