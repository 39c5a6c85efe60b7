// What each of torch's ops needs of a recording.
#pragma once

#include "registration/torch/fusion/recording.h"

namespace lanewise::torch_adapter::fusion {

using Results = c10::SmallVector<at::Tensor, 2>;  // Undefined unless the call was deferred.
using Arguments = c10::ArrayRef<c10::IValue>;
using Deferrer = Results (*)(Recording&, Arguments);

struct Treatment {
  enum Kind : uint8_t {
    deferred,     // By a kernel further down.
    transparent,  // What it calls is seen in turn.
    maker,        // The same, and its result need not have memory yet.
    opaque,       // It reads its arguments, and writes those that its schema names.
    writer,       // It may write any argument.
    unknown,      // It may use any tensor.
  };

  Kind kind;
  const Overload* twin = nullptr;  // Of ATen's op.
  const Overload* own = nullptr;   // That, or the op itself if it is Lanewise's.
  Deferrer deferrer = nullptr;
};

Treatment treatment_of(const c10::OperatorHandle& op);

// The ops that are deferred although Lanewise has none of their name.
const std::unordered_map<std::string, Deferrer>& deferrers();

}  // namespace lanewise::torch_adapter::fusion
