// masked_scatter on the CPU. Each share of the elements counts its mask, which tells the later ones
// where in the source they start.
#include "kernels/cpu/cursor.h"
#include "kernels/cpu/device.h"
#include "kernels/cpu/threads.h"

namespace lanewise::detail {
namespace {

class Scatterer {
 public:
  Scatterer(const KernelTable& table, const Scatter& job)
      : scans_(*table.scans),
        job_(job),
        size_(size_of(job.source.dtype)),
        copiers_(table.copy_kernels->copy) {}

  Index count_true(Index begin, Index end) {
    Index total = 0;
    for (Cursor cursor(job_.space, job_.views, begin); begin < end; begin += leave_piece(cursor)) {
      choose_piece(cursor, end - begin);
      total += scans_.count_true(dense(mask_, cursor, kLeft, 1), cols_ * rows_);
    }
    return total;
  }

  // A piece that is not dense in some tensor goes through a buffer.
  void spread(Index begin, Index end, Index taken) {
    const Index available = job_.source_space.count;
    const Views only_source = {{}, job_.source};
    Cursor source(job_.source_space, only_source, taken);
    for (Cursor cursor(job_.space, job_.views, begin); begin < end; begin += leave_piece(cursor)) {
      choose_piece(cursor, end - begin);
      Spread row{is_dense(cursor, kOut, size_) ? cursor.at[kOut] : values_,
                 dense(mask_, cursor, kLeft, 1),
                 dense(values_, cursor, kRight, size_),
                 source.at[kLeft],
                 cols_ * rows_,
                 available - taken};
      const bool is_direct = job_.source_space.rank <= 1 && source.stride(kLeft) == size_;
      if (!is_direct) {
        row.available = scans_.count_true(row.mask, row.count);
        row.source = gather_source(source, row.available);
      }
      const Index took = scans_.spread[__builtin_ctzl(size_)](row);
      if (is_direct) source.advance(took);
      if (row.out == values_) {
        copy(size_, {cursor.at[kOut], values_, cursor.stride(kOut), cursor.step(kOut), size_,
                     cols_ * size_, cols_, rows_});
      }
      taken += took;
    }
  }

 private:
  static constexpr Index kPiece = 2048;

  // A piece is a part of one run, or several whole ones.
  void choose_piece(const Cursor& cursor, Index most) {
    most = smaller(most, kPiece);
    cols_ = smaller(cursor.run(), most);
    const bool is_whole = cursor.runs() > 1 && cols_ == job_.space.dims[0].size;
    rows_ = is_whole ? smaller(cursor.runs(), most / cols_) : 1;
  }

  // Returns its elements.
  Index leave_piece(Cursor& cursor) const {
    rows_ > 1 ? cursor.advance(rows_, 1) : cursor.advance(cols_);
    return cols_ * rows_;
  }

  bool is_dense(const Cursor& cursor, Slot slot, Index size) const {
    return cursor.stride(slot) == size && (rows_ == 1 || cursor.step(slot) == cols_ * size);
  }

  const char* dense(char* buffer, const Cursor& cursor, Slot slot, Index size) const {
    if (is_dense(cursor, slot, size)) return cursor.at[slot];
    copy(size, {buffer, cursor.at[slot], size, cols_ * size, cursor.stride(slot), cursor.step(slot),
                cols_, rows_});
    return buffer;
  }

  void copy(Index size, const Block& block) const { copiers_[__builtin_ctzl(size)](block); }

  const char* gather_source(Cursor& source, Index count) {
    for (Index done = 0; done < count;) {
      const Index some = smaller(source.run(), count - done);
      copy(size_,
           {source_ + done * size_, source.at[kLeft], size_, 0, source.stride(kLeft), 0, some, 1});
      source.advance(some);
      done += some;
    }
    return source_;
  }

  const Scans& scans_;
  const Scatter& job_;
  Index size_;
  const Copy* copiers_;
  Index cols_ = 0, rows_ = 0;  // Of the current piece.
  char mask_[kPiece];
  char values_[kPiece * sizeof(double)];
  char source_[kPiece * sizeof(double)];
};

}  // namespace

Status CpuDevice::scatter(const Scatter& job) const {
  const Index count = job.space.count;
  const Index shares = smaller(larger<Index>(count / kGrain, 1), kMaxShares);
  const auto start = [=](Index share) { return start_of_share(share, shares, count); };
  Index taken[kMaxShares + 1] = {};  // Before each share.
  in_parallel(context_, shares, 1, [&](Index begin, Index end) {
    Scatterer scatterer(table_, job);
    for (Index share = begin; share < end; ++share) {
      taken[share + 1] = scatterer.count_true(start(share), start(share + 1));
    }
  });
  for (Index share = 0; share < shares; ++share) taken[share + 1] += taken[share];
  if (taken[shares] > job.source_space.count) return refuse_short_source(job, taken[shares]);
  in_parallel(context_, shares, 1, [&](Index begin, Index end) {
    Scatterer(table_, job).spread(start(begin), start(end), taken[begin]);
  });
  return {};
}

}  // namespace lanewise::detail
