// Times the compiler on `workspace` with 10 to 10,000 more rules, over this machine's mounts.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "policy/load/loader.h"
#include "worker/table_cache.h"

namespace {

double median_ms(const auto& work) {
  std::array<double, 5> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    work();
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main() try {
  using namespace cordon;
  Context context{.folder = "/home/user/work",
                  .homes = {"/home/user"},
                  .variables = {{kTmpdirVariable, "/tmp/cordon-0123456789"}}};
  const MountTable mounts = MountTable::of_this_process();
  for (const int count : {10, 1000, 10000}) {
    std::vector<Rule> rules;
    rules.reserve(count);
    for (int index = 0; index < count; index++)
      rules.push_back({index % 2 == 0 ? RuleKind::kDeny : RuleKind::kReadOnly,
                       fmt::format("part{}/item{}", index / 100, index), "bench"});
    const Policy policy = load_policy({{"workspace"}, rules}, context);
    fmt::print("compiling {:5} more rules    {:6.1f} ms\n", count,
               median_ms([&] { compile(policy, mounts); }));
  }
  TableCache cache;
  cache.compile(load_policy({{"workspace"}}, context), mounts, {});
  context.variables[kTmpdirVariable] = "/tmp/cordon-abcdef0123";
  const Policy next = load_policy({{"workspace"}}, context);
  fmt::print("patching a kept table         {:6.2f} ms\n",
             median_ms([&] { cache.compile(next, mounts, {}); }));
  return 0;
} catch (const std::exception& error) {
  cordon::print_error("cordon-bench-compiling", error);
  return 1;
}
