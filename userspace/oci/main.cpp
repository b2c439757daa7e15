// cordon-runc is an OCI runtime that puts each container under a policy, and leaves the rest to runc or crun.
#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "oci/commands.h"
#include "protocol/event.h"

namespace cordon {
namespace {

// containerd, and so Docker and Kubernetes, show what they find there.
void add_to_log(const Invocation& invocation, const std::exception& error) {
  const std::optional<std::string> path = invocation.global("log");
  if (!path || invocation.global("log-format") != "json") return;
  const auto* known = dynamic_cast<const Error*>(&error);
  const std::string hint = known != nullptr && !known->hint().empty() ? ". " + known->hint() : "";
  std::ofstream(*path, std::ios::app)
      << nlohmann::json{{"level", "error"},
                        {"msg", printable(fmt::format("cordon: {}{}", error.what(), hint))},
                        {"time", format_time(now_us())}}
      << '\n';
}

}  // namespace
}  // namespace cordon

int main(int argc,
         char** argv) {  // NOLINT(bugprone-exception-escape): the container does not start then either
  cordon::Invocation invocation;
  try {
    invocation = cordon::Invocation::parse({argv + std::min(argc, 1), argv + argc});
    return cordon::carry_out(invocation,
                             cordon::Runtime(argc > 0 && std::string_view(argv[0]).ends_with("cordon-crun")));
  } catch (const std::exception& error) {
    cordon::print_error("cordon", error);
    cordon::add_to_log(invocation, error);
    return 1;
  }
}
