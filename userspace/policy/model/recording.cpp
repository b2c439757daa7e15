#include "policy/model/recording.h"

#include <fmt/format.h>

#include <map>

namespace cordon {

Recording parse_recording(std::string_view text) {
  static const std::map<std::string, cordon_op, std::less<>> operations = {
      {"exec", CORDON_OP_EXEC},         {"net.connect", CORDON_OP_CONNECT},
      {"unix.connect", CORDON_OP_UNIX}, {"http.request", CORDON_OP_REQUEST},
      {"file.read", CORDON_OP_READ},    {"file.write", CORDON_OP_WRITE}};
  const std::string_view name = text.substr(0, text.find(' '));
  const auto found = operations.find(name);
  if (found == operations.end()) {
    throw Error("this cannot be recorded",
                R"(Write "exec", "net.connect", "http.request", "unix.connect", "file.read PATH" or )"
                R"("file.write PATH". )"
                "The last covers every kind of change.");
  }
  const std::string_view path = text.substr(std::min(text.find_first_not_of(' ', name.size()), text.size()));
  const bool is_for_files = name.starts_with("file.");
  if (!is_for_files && !path.empty())
    throw Error("only files are chosen by path", fmt::format("Write \"{}\".", name));
  return {found->second, std::string(is_for_files && path.empty() ? "/" : path)};
}

uint32_t recorded_operations(const Policy& policy) {
  uint32_t operations = 0;
  for (const Rule& rule : policy.rules) {
    if (is_recording(rule.kind))
      operations |= rule.kind == RuleKind::kRecord ? 1U << parse_recording(rule.pattern).op : kFileOperations;
  }
  return operations;
}

}  // namespace cordon
