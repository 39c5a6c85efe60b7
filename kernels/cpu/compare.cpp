// compare on the CPU. The executor stages the inputs in the order that suits memory, and an
// element's number in that order is its step. Only the few that enter the tally get a row-major
// position.
#include <algorithm>

#include "kernels/compare_plan.h"
#include "kernels/cpu/device.h"
#include "kernels/cpu/executor.h"
#include "kernels/cpu/threads.h"

namespace lanewise::detail {
namespace {

// From steps to positions and indices.
struct Order {
  // The index along one of Places' axes is step / period % size.
  struct Axis {
    Index period, size;
  };

  Order(const Subject& subject, const TileSpace& space) : rank(space.rank) {
    while (rank > 0 && space.dims[rank - 1].size == 1) --rank;  // The schedule's padding.
    for (int d = 0; d < rank; ++d) {
      dims[d].size = space.dims[d].size;
      std::copy_n(space.dims[d].stride, kSlotCount, dims[d].stride);
    }
    Index stride = 1;
    subject.for_each_axis([&](int axis, int dimension) {
      Index period = 1;
      const Dim* dim = dims;
      for (; stride < dim->stride[kThird] || stride >= dim->stride[kThird] * dim->size; ++dim) {
        period *= dim->size;
      }
      const auto size = static_cast<Index>(subject.sizes[dimension]);
      axes[axis] = {period * (stride / dim->stride[kThird]), size};
      axis_count = axis + 1;
      stride *= size;
    });
    for (Index d = 0, period = 1; d < rank; period *= dims[d++].size) {
      is_row_major &= dims[d].size == 1 || dims[d].stride[kThird] == period;
    }
  }

  // No step from `first` to `last` has a lower position.
  Index least_position(Index first, Index last) const {
    if (is_row_major) return first;
    Index position = 0;
    for (const Dim* dim = dims; dim < dims + rank; ++dim) {
      const Index index = first % dim->size;
      const bool is_one = first == last;
      first /= dim->size;
      last = is_one ? first : last / dim->size;
      if (first == last) position += index * dim->stride[kThird];
    }
    return position;
  }

  Index position_of(Index step) const { return least_position(step, step); }

  int rank;
  int axis_count = 0;
  bool is_row_major = true;
  Dim dims[kMaxRank];
  Axis axes[Places::kAxes];
};

// Enters runs of pairs in one tally. See Note [Three looks].
class Accumulator {
 public:
  Accumulator(const CompareKernels& kernels, const ComparePlan& plan, const Order& order,
              Tally& tally)
      : kernels_(kernels),
        criterion_(plan.subject.criterion),
        order_(order),
        amounts_(tally.amounts),
        places_(tally.places),
        left_size_(size_of(plan.config.cast_paths[kLeft].loop)),
        right_size_(size_of(plan.config.cast_paths[kRight].loop)) {}

  // The pairs have consecutive steps.
  void take(Pairs pairs, Index step) {
    const auto skip = [&](Index count) {
      pairs = {pairs.left + count * left_size_, pairs.right + count * right_size_,
               pairs.count - count};
      step += count;
      return pairs.count == 0;
    };
    for (Index count = 0; !skip(count);) {
      if (!expects_mismatches_) {
        if (skip(kernels_.skip_equal(pairs))) return;
        if (kernels_.skip_within != nullptr &&
            skip(kernels_.skip_within(pairs, standing_for(step, pairs.count))))
          return;
      }
      count = smaller(pairs.count, kExamined);
      examine({pairs.left, pairs.right, count}, step);
    }
  }

 private:
  const Peak& peak(Key key) const {
    return key == kAbsolute ? amounts_.absolute : key == kUlps ? amounts_.ulps : amounts_.relative;
  }

  Standing standing_for(Index step, Index count) const {
    const Index least = order_.least_position(step, step + count - 1);
    return {criterion_,
            amounts_,
            {least < peak(kAbsolute).position(), least < peak(kRelative).position(),
             least < peak(kUlps).position()}};
  }

  void examine(Pairs block, Index step) {
    kernels_.measure(block, criterion_, differences_);
    amounts_.count(differences_.flaws);
    for (const Key key : {kAbsolute, kRelative, kUlps}) note_peak(key, step, block.count);
    // The peaks have most often raised the limits far enough. Errors tend to grow along a block.
    if (!kernels_.is_covered(differences_, block.count, criterion_, amounts_)) {
      for (Index i = block.count; i-- > 0;) amounts_.raise_limits(criterion_, differences_[i]);
    }
    expects_mismatches_ = differences_.flaws != 0;
    if (expects_mismatches_) note_places(step, block.count);
  }

  void note_peak(Key key, Index step, Index count) {
    const uint64_t greatest = differences_.greatest[key];
    if (greatest == 0 || greatest < peak(key).bits) return;
    const bool is_rounded = key == kAbsolute && kernels_.skip_within == nullptr &&
                            greatest >= bits_of(Amounts::kInexactGap);
    if (greatest == peak(key).bits && !is_rounded &&
        order_.least_position(step, step + count - 1) >= peak(key).position())
      return;
    for (Index i = 0; i < count; ++i) {
      if (differences_.keys[key][i] != greatest) continue;
      amounts_.note_peaks(differences_[i], order_.position_of(step + i));
      amounts_.raise_limits(criterion_, differences_[i]);
      if (order_.is_row_major && !is_rounded) return;
    }
  }

  void note_places(Index step, Index count) {
    const uint64_t* flaws = differences_.flaw;
    Index first = 0;
    Index last = count - 1;
    while (flaws[first] == 0) ++first;
    while (flaws[last] == 0) --last;
    if (order_.least_position(step + first, step + last) < places_.first[Places::kFirst - 1]) {
      for (Index i = first; i <= last; ++i) {
        if (flaws[i] != 0) places_.note_position(order_.position_of(step + i));
      }
    }
    for (int axis = 0; axis < order_.axis_count; ++axis) {
      const auto [period, size] = order_.axes[axis];
      if (places_.least[axis] == 0 && places_.greatest[axis] == size - 1) continue;
      // Between two places where the index starts again, it is enough to see the outer mismatches.
      const Index cycle = period * size;
      Index least = cycle;
      Index greatest = 0;
      for (Index start = first - (step + first) % cycle; start <= last; start += cycle) {
        Index low = larger(start, first);
        Index high = smaller(start + cycle - 1, last);
        while (low <= high && flaws[low] == 0) ++low;
        if (low > high) continue;
        while (flaws[high] == 0) --high;
        least = smaller(least, low - start);
        greatest = larger(greatest, high - start);
      }
      places_.note_index(axis, least / period);
      places_.note_index(axis, greatest / period);
    }
  }

  const CompareKernels& kernels_;
  const Criterion& criterion_;
  const Order& order_;
  Amounts& amounts_;
  Places& places_;
  Index left_size_, right_size_;
  bool expects_mismatches_ = false;
  Differences differences_;
};

// The tallies and the differences take much of the stack.
constexpr Index kArenaBytes = Index{16} * 1024;
constexpr Index kMaxTallies = 32;

// Passes on each contiguous run of the tile's pairs.
void take_tile(const TileExecutor& executor, const Schedule& schedule, Accumulator& accumulator) {
  const Place left = executor.place_of(schedule.results[0]);
  const Place right = executor.place_of(schedule.results[1]);
  const Index cols = executor.cols();
  const Index width = schedule.space.width;
  const bool is_one_run =
      cols == width && left.step == cols * left.stride && right.step == cols * right.stride;
  const Index first = executor.position();
  for (Index row = 0; row < (is_one_run ? 1 : executor.rows()); ++row) {
    accumulator.take({left.data + row * left.step, right.data + row * right.step,
                      is_one_run ? cols * executor.rows() : cols},
                     first + row * width);
  }
}

}  // namespace

void CpuDevice::compare(ComparePlan& plan, lanewise_report& report) const {
  Tally tallies[kMaxTallies];
  tallies[0].clear();
  if (plan.space.count == 0) {
    return write_report(plan.subject, nullptr, 0, tallies[0].amounts, tallies[0].places, report);
  }
  Step step{plan.config, Op::isclose};
  for (const uint8_t i : {0, 1}) step.sources[i] = {Source::input, i, plan.views[kLeft + i].dtype};
  const ScheduleOf<kSlotCount> schedule(table_, {&step, nullptr, 1, 2}, plan.views, Sink::tally,
                                        plan.space);
  const Order order(plan.subject, schedule.space);

  const CompareKernels& kernels = (*table_.compare_kernels)[index_of(plan.config.signature())];
  const Arenas arenas(context_, scratch_);
  const Tiling tiling = arenas.tiling_for<kArenaBytes>(schedule);
  const Index shares = std::clamp<Index>(tiling.count / tiling.grain, 1, kMaxTallies);
  for (Index share = 1; share < shares; ++share) tallies[share].clear();
  arenas.in_parallel<kArenaBytes>(shares, 1, [&](char* arena, Index begin, Index end) {
    Tally tally;  // Apart from the other threads' cache lines.
    tally.clear();
    Accumulator accumulator(kernels, plan, order, tally);
    Index tile = start_of_share(begin, shares, tiling.count);
    for (TileExecutor executor(schedule, tiling, plan.views, arena, tile);; executor.advance()) {
      executor.run_tile();
      take_tile(executor, schedule, accumulator);
      if (++tile == start_of_share(end, shares, tiling.count)) break;
    }
    tallies[begin] = tally;
  });
  Tally& all = tallies[0];
  for (Index share = 1; share < shares; ++share) {
    all.amounts.join(tallies[share].amounts);
    all.places.join(tallies[share].places);
  }
  write_report(plan.subject, order.dims, order.rank, all.amounts, all.places, report);
}

}  // namespace lanewise::detail
