#include "lanewise.h"

#include "kernels/cpu/run.h"
#include "kernels/cpu/select.h"
#include "ops/call.h"

namespace lanewise {

Status apply(Op op, const Operand& self, const Operand& other, const MutableView& out,
             const Options& options, const Context& context) {
  return detail::named(op, [&]() -> Status {
    const auto& backend = detail::chosen_backend();
    if (!backend.ok()) return backend.status();
    const detail::CpuDevice device(*backend.value(), context);
    detail::Call call(op, self, other, device);
    LANEWISE_RETURN_IF_ERROR(call.check_inputs(options));
    return call.run(out);
  });
}

Result<DType> result_type(Op op, const Operand& self, const Operand& other,
                          const Options& options) {
  DType result{};
  LANEWISE_RETURN_IF_ERROR(detail::named(
      op, [&] { return detail::check_dtypes(op, self, other, options.default_float, result); }));
  return result;
}

Result<Shape> broadcast_shapes(Shape self, Shape other, int64_t* sizes, int capacity) {
  LANEWISE_RETURN_IF_ERROR(detail::check_shape("self", self));
  LANEWISE_RETURN_IF_ERROR(detail::check_shape("other", other));
  LANEWISE_RETURN_IF_ERROR(detail::check_broadcast(self, other));
  const int rank = detail::larger(self.rank, other.rank);
  if (rank > (sizes == nullptr ? 0 : capacity)) {
    return Status(Code::limit_exceeded, "sizes has no room for ", rank, " dimensions");
  }
  for (int back = 0; back < rank; ++back) {
    sizes[rank - 1 - back] = detail::broadcast_size(self, other, back);
  }
  return Shape(sizes, rank);
}

}  // namespace lanewise
