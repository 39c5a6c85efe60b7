#include "lanewise.h"

#include "kernels/cpu/run.h"
#include "kernels/cpu/select.h"
#include "ops/call.h"

namespace lanewise {
namespace {

Status apply_to(Op op, const detail::Operands& operands, const MutableView& out,
                const Options& options, const Context& context) {
  return detail::named(op, operands, [&]() -> Status {
    const auto& backend = detail::chosen_backend();
    if (!backend.ok()) return backend.status();
    const detail::CpuDevice device(*backend.value(), context);
    detail::Call call(op, operands, device);
    LANEWISE_RETURN_IF_ERROR(call.check_inputs(options));
    return call.run(out);
  });
}

Result<DType> result_type_of(Op op, const detail::Operands& operands, const Options& options) {
  DType result{};
  LANEWISE_RETURN_IF_ERROR(detail::named(op, operands, [&] {
    return detail::check_dtypes(op, operands, options.default_float, result);
  }));
  return result;
}

}  // namespace

Status apply(Op op, const Operand& self, const Operand& other, const MutableView& out,
             const Options& options, const Context& context) {
  return apply_to(op, {&self, &other}, out, options, context);
}

Status apply_ternary(Op op, const Operand& first, const Operand& second, const Operand& third,
                     const MutableView& out, const Options& options, const Context& context) {
  return apply_to(op, {&first, &second, &third}, out, options, context);
}

Result<DType> result_type(Op op, const Operand& self, const Operand& other,
                          const Options& options) {
  return result_type_of(op, {&self, &other}, options);
}

Result<DType> result_type_ternary(Op op, const Operand& first, const Operand& second,
                                  const Operand& third, const Options& options) {
  return result_type_of(op, {&first, &second, &third}, options);
}

Result<Shape> broadcast_shapes(Shape self, Shape other, int64_t* sizes, int capacity) {
  LANEWISE_RETURN_IF_ERROR(detail::check_shape("self", self));
  LANEWISE_RETURN_IF_ERROR(detail::check_shape("other", other));
  const detail::Broadcast both{{self, other}};
  LANEWISE_RETURN_IF_ERROR(both.check(detail::operands::pair.names));
  const int rank = both.rank();
  if (rank > (sizes == nullptr ? 0 : capacity)) {
    return Status(Code::limit_exceeded, "sizes has no room for ", rank, " dimensions");
  }
  for (int back = 0; back < rank; ++back) {
    sizes[rank - 1 - back] = both.size(back);
  }
  return Shape(sizes, rank);
}

}  // namespace lanewise
