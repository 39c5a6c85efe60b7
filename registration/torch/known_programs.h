// The programs that this thread has parsed, so that it parses each only once.
#pragma once

#include <c10/util/ArrayRef.h>

#include <string>
#include <unordered_map>
#include <vector>

#include "ops/program_call.h"

namespace lanewise::torch_adapter {

class KnownPrograms {
 public:
  // ProgramCall::read, for a call on these inputs.
  static bool read(detail::ProgramCall& call, c10::ArrayRef<View> inputs, std::string_view text) {
    thread_local std::unordered_map<size_t, Entry> entries;
    Kinds kinds{};
    size_t key = std::hash<std::string_view>()(text);
    for (size_t i = 0; i < inputs.size(); ++i) {
      kinds[i] = 2 * static_cast<int>(inputs[i].dtype) + (inputs[i].shape.rank > 0 ? 2 : 1);
      key = 37 * key + kinds[i];
    }
    const auto found = entries.find(key);
    if (found != entries.end() && found->second.kinds == kinds && found->second.text == text)
      return call.read(text.data(), text.size(), &found->second.program);
    if (!call.read(text.data(), text.size())) return false;

    if (entries.size() >= kMostEntries) entries.clear();
    const detail::ParsedProgram parsed = call.program();
    Entry& entry = entries[key] = {std::string(text),
                                   kinds,
                                   {parsed.steps, parsed.steps + parsed.count},
                                   {parsed.numbers, parsed.numbers + parsed.number_count},
                                   parsed};
    entry.program.steps = entry.steps.data();
    entry.program.numbers = entry.numbers.data();
    return true;
  }

 private:
  static constexpr size_t kMostEntries = 1024;

  // For each input: its dtype, and whether it has dimensions.
  using Kinds = std::array<uint8_t, detail::kMaxInputs>;

  struct Entry {
    std::string text;
    Kinds kinds;
    std::vector<detail::Step> steps;
    std::vector<uint64_t> numbers;
    detail::ParsedProgram program;  // It refers to those two.
  };
};

}  // namespace lanewise::torch_adapter
