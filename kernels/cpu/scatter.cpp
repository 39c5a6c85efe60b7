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
        copy_(table.copy_kernels->copy[__builtin_ctzl(size_)]) {}

  Index count_true(Index begin, Index end) {
    Index total = 0;
    for (Cursor cursor(job_.space, job_.views, begin); begin < end;) {
      const Index count = smaller(smaller(cursor.run(), end - begin), kPiece);
      total += scans_.count_true(contiguous_mask(cursor, count), count);
      cursor.advance(count);
      begin += count;
    }
    return total;
  }

  // A piece that is not contiguous in some tensor goes through a buffer.
  void spread(Index begin, Index end, Index taken) {
    const Index available = job_.source_space.count;
    const Views only_source = {{}, job_.source};
    Cursor source(job_.source_space, only_source, taken);
    for (Cursor cursor(job_.space, job_.views, begin); begin < end;) {
      const Index count = smaller(smaller(cursor.run(), end - begin), kPiece);
      Spread row{cursor.at[kOut],
                 contiguous_mask(cursor, count),
                 cursor.at[kRight],
                 source.at[kLeft],
                 count,
                 available - taken};
      if (cursor.stride(kRight) != size_) row.self = gather(values_, cursor, kRight, count);
      if (cursor.stride(kOut) != size_) row.out = values_;
      const bool is_direct = job_.source_space.rank <= 1 && source.stride(kLeft) == size_;
      if (!is_direct) {
        row.available = scans_.count_true(row.mask, count);
        row.source = gather_source(source, row.available);
      }
      const Index took = scans_.spread[__builtin_ctzl(size_)](row);
      if (is_direct) source.advance(took);
      if (row.out == values_)
        copy_({cursor.at[kOut], values_, cursor.stride(kOut), 0, size_, 0, count, 1});
      cursor.advance(count);
      begin += count;
      taken += took;
    }
  }

 private:
  static constexpr Index kPiece = 2048;

  const char* contiguous_mask(const Cursor& cursor, Index count) {
    const Index stride = cursor.stride(kLeft);
    if (stride == 1) return cursor.at[kLeft];
    if (stride == 0) return static_cast<char*>(__builtin_memset(mask_, *cursor.at[kLeft], count));
    for (Index i = 0; i < count; ++i) mask_[i] = cursor.at[kLeft][i * stride];
    return mask_;
  }

  const char* gather(char* to, const Cursor& cursor, Slot slot, Index count) const {
    copy_({to, cursor.at[slot], size_, 0, cursor.stride(slot), 0, count, 1});
    return to;
  }

  const char* gather_source(Cursor& source, Index count) {
    for (Index done = 0; done < count;) {
      const Index some = smaller(source.run(), count - done);
      gather(source_ + done * size_, source, kLeft, some);
      source.advance(some);
      done += some;
    }
    return source_;
  }

  const Scans& scans_;
  const Scatter& job_;
  Index size_;
  Copy copy_;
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
