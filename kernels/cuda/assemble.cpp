// Turns a chain into the instructions of the fused kernel.
#include "kernels/cuda/describe.h"
#include "kernels/cuda/select.h"

namespace lanewise::detail::gpu {
namespace {

// A number's own dtype does not count, since the host converts it.
bool needs_wide_words(const Link& link) {
  bool is_wide = size_of(link.dtype()) == 8;
  for (const Slot slot : link.inputs()) {
    const Source& source = link.source(slot);
    const CastPath cast_path = link.config.cast_paths[slot];
    is_wide |= size_of(cast_path.loop) == 8;
    is_wide |=
        source.kind != Source::number && larger(size_of(source.dtype), size_of(cast_path.via)) == 8;
  }
  return is_wide;
}

uint64_t converted(const Source& number, DType via, DType to) {
  uint64_t words[] = {number.bits};
  convert_along(path_through(number.dtype, via, to), words);
  return words[0];
}

bool runs(const Link& link, Op op) {
  return link.action == Action::loop && link.config.row == static_cast<int>(op);
}

// 2 or 3 for a square or a cube of kLeft, which products give with pow's bits; otherwise 0.
int factors_of(const Link& link) {
  const Source& left = link.source(kLeft);
  const Source& right = link.source(kRight);
  const bool is_twice =
      left.kind != Source::number && left.kind == right.kind && left.index == right.index;
  if (runs(link, Op::mul)) return is_twice ? 2 : 0;
  if (!runs(link, Op::pow) || right.kind != Source::number) return 0;
  const CastPath cast_path = link.config.cast_paths[kRight];
  if (cast_path.loop != link.config.cast_paths[kLeft].loop) return 0;
  const auto exponent = bit_cast<double>(converted(right, cast_path.via, DType::float64));
  return exponent == 2 ? 2 : exponent == 3 ? 3 : 0;
}

// An input on the host goes into the kernel's arguments, as a number does.
void read_host_inputs(Fusion& fusion) {
  for (int step = 0; step < fusion.chain.count; ++step) {
    Link& link = fusion.chain.links[step];
    for (const Slot slot : link.inputs()) {
      Source& source = link.sources[slot - kLeft];
      if (source.kind != Source::input || (fusion.on_host >> source.index & 1) == 0) continue;
      source.kind = Source::number;
      source.bits = 0;
      __builtin_memcpy(&source.bits, fusion.views[1 + source.index].data, size_of(source.dtype));
    }
  }
}

class Assembler {
 public:
  Assembler(const Fusion& fusion, FusedLaunch& launch)
      : fusion_(fusion), chain_(fusion.chain), launch_(launch) {}

  void assemble() {
    for (int input = 0; input < chain_.input_count; ++input) {
      IterationSpace space;
      fusion_.space_of(input, space);
      if (input == 0) add_tensor(fusion_.views[kOut], space, kOut, launch_.out);
      add_tensor(fusion_.views[1 + input], space, kLeft, launch_.in[input]);
    }
    for (int step = 0; step < chain_.count; ++step)
      launch_.wide |= needs_wide_words(chain_.links[step]);

    find_runs(launch_.out);
    for (int input = 0; input < chain_.input_count; ++input) find_runs(launch_.in[input]);
    for (int step = 0; step < chain_.count; ++step) add_step(step);
    emit(kStop);

    launch_.reduces = chain_.reduces;
    launch_.count = fusion_.space.count;
    launch_.blocks = smaller(pieces(launch_.count, kHolderBytes / word_size()),
                             chain_.reduces ? kMostReducingBlocks : kMostBlocks);
  }

 private:
  size_t word_size() const { return launch_.wide ? 8 : 4; }
  DType held_as(DType dtype) const { return computed_as(dtype, word_size()); }

  void add_tensor(const View& view, const IterationSpace& space, Slot slot, FusedTensor& tensor) {
    tensor.dtype = view.dtype;
    describe(view, OffsetCalculator(space, slot, size_of(view.dtype)), tensor.elements);
    launch_.wide |= !tensor.elements.calculator.is_narrow();
  }

  void find_runs(FusedTensor& tensor) const {
    const auto run = static_cast<int>(kPackBytes / word_size());
    const StridedTensor& elements = tensor.elements;
    const OffsetCalculator& calculator = elements.calculator;
    tensor.is_packed = calculator.stride() == 1 && offset_calculator.has_aligned_runs(run) &&
                       is_aligned(elements.data, run * elements.size);
    tensor.repeats =
        calculator.stride() == 0 && offset_calculator.has_even_runs(run) && elements.aligned;
  }

  void emit(int code, int target = 0, int index = 0) {
    launch_.code[length_++] = {static_cast<uint8_t>(code), static_cast<uint8_t>(target),
                               static_cast<uint16_t>(index)};
  }

  void add_step(int step) {
    const Link& link = chain_.links[step];
    const KernelConfig& config = link.config;
    const OpInfo& row = kOpInfos[config.row];
    const DType result = held_as(config.cast_paths[kLeft].loop);
    if (!add_product(step) && !add_with_number(step)) {
      // The first register goes last, since it has the previous result until then.
      for (int slot = link.inputs().last; slot >= kLeft; --slot)
        add_operand(step, static_cast<Slot>(slot), slot - kLeft);
      if (link.action == Action::square_root)
        emit(result == DType::float32 ? kRootOfFloat : kRootOfDouble);
      if (link.action == Action::loop) {
        // A selection only moves words, so it computes as its mask does.
        const DType right = row.selects() ? result : held_as(config.signature().right);
        add_case({result, right}, config.row, step);
        launch_.functors[step] = AnyFunctor(config.row, config.params);
      }
    }

    const bool is_exact = link.action == Action::cast || row.selects() || gives_bool(row.family);
    const bool is_rounded_by_store = step + 1 == chain_.count && result == held_as(link.dtype());
    if (!is_exact && !is_rounded_by_store)
      add_conversion(0, path_through(result, link.dtype(), held_as(link.dtype())));
    if (link.holder < 0) return;
    emit(kHold, 0, link.holder);
    launch_.shared_bytes = larger(launch_.shared_bytes, (link.holder + 1) * kHolderBytes);
  }

  // These two return whether the step has their form.
  bool add_product(int step) {
    const Link& link = chain_.links[step];
    const int factors = factors_of(link);
    if (factors == 0) return false;
    const DType type = held_as(link.config.cast_paths[kLeft].loop);
    add_operand(step, kLeft, 0);
    if (factors == 2 && type == DType::float32) {
      emit(kSquare);
    } else {
      emit(kCopy + 1);
      for (int i = 1; i < factors; ++i) add_case({type, type}, static_cast<int>(Op::mul), step);
    }
    return true;
  }

  bool add_with_number(int step) {
    const Link& link = chain_.links[step];
    const bool subtracts = runs(link, Op::sub) || runs(link, Op::rsub);
    const bool commutes = runs(link, Op::add) || runs(link, Op::mul);
    const Slot slot = commutes && link.source(kLeft).kind == Source::number ? kLeft : kRight;
    if (!(subtracts || commutes) || link.source(slot).kind != Source::number) return false;
    if (held_as(link.config.cast_paths[slot].loop) != DType::float32) return false;
    add_operand(step, slot == kLeft ? kRight : kLeft, 0);
    const int index = add_number(link, slot);
    if (subtracts) launch_.numbers[index] ^= bits_of(-0.0F);
    emit(runs(link, Op::mul) ? kMultiplyByNumber : kAddNumber, 0, index);
    return true;
  }

  int add_number(const Link& link, Slot slot) {
    const CastPath cast_path = link.config.cast_paths[slot];
    launch_.numbers[number_count_] =
        converted(link.source(slot), cast_path.via, held_as(cast_path.loop));
    return number_count_++;
  }

  void add_operand(int step, Slot slot, int target) {
    const Link& link = chain_.links[step];
    const Source& source = link.source(slot);
    const CastPath cast_path = link.config.cast_paths[slot];
    if (source.kind == Source::number)
      return emit(kNumber + target, target, add_number(link, slot));
    if (source.kind == Source::input) {
      const FusedTensor& in = launch_.in[source.index];
      const int by_runs = kReadRuns + kMaxOperands * static_cast<int>(in.dtype) + target;
      emit(in.is_packed || in.repeats ? by_runs : kGather, target, source.index);
    } else if (source.index + 1 != step) {
      emit(kRecall + target, target, chain_.links[source.index].holder);
    } else if (target != 0) {
      emit(kCopy + target, target);
    }
    const DType held = held_as(source.dtype);
    add_conversion(target, path_through(held, cast_path.via == source.dtype ? held : cast_path.via,
                                        held_as(cast_path.loop)));
  }

  void add_conversion(int target, CastSteps path) {
    if (path.steps == 0) return;
    const bool rounds = path.steps == 2 && path.dtypes[0] == DType::float32 &&
                        is_16_bit_float(path.dtypes[1]) && path.dtypes[2] == DType::float32;
    if (rounds && target == 0)
      return emit(path.dtypes[1] == DType::float16 ? kRoundToHalf : kRoundToBFloat16);
    launch_.paths[path_count_] = path;
    emit(kConvert, target, path_count_++);
  }

  void add_case(Signature types, int row, int step) {
    const Cases& cases = launch_.wide ? kCases<uint64_t> : kCases<uint32_t>;
    emit(kCompute + cases.places[index_of(types)][kFirstRowsLike[row]], 0, step);
  }

  const Fusion& fusion_;
  const Chain& chain_;
  FusedLaunch& launch_;
  int length_ = 0;
  int number_count_ = 0;
  int path_count_ = 0;
};

}  // namespace

void assemble(Fusion& fusion, FusedLaunch& launch) {
  if (fusion.on_host != 0) read_host_inputs(fusion);
  Assembler(fusion, launch).assemble();
}

}  // namespace lanewise::detail::gpu
