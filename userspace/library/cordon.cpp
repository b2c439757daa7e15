// The functions of include/cordon.h, over the client code that the cordon program uses.
#include "cordon.h"

#include <dlfcn.h>

#include <filesystem>

#include "automaton/compiler.h"
#include "automaton/review.h"
#include "base/paths.h"
#include "base/text.h"
#include "client/change.h"
#include "client/embedded_run.h"
#include "events/json_writer.h"

struct cordon_policy {
  cordon::Context context;
  cordon::Policy policy;
};

struct cordon_sandbox {
  cordon::EmbeddedRun run;
  cordon::Event event;
  std::string json;
  cordon_sandbox_event shown{};
};

namespace cordon {
namespace {

thread_local std::string last_error;

template <typename Result, typename Action>
Result or_else(Result failure, const Action& action) try {
  return action();
} catch (const std::exception& error) {
  const auto* known = dynamic_cast<const Error*>(&error);
  last_error = printable(error.what());
  if (known != nullptr && !known->mend().empty()) last_error += "\n" + printable(known->mend());
  return failure;
}

template <typename Handle>
Handle& required(Handle* handle) {
  if (handle == nullptr) throw Error("a required argument is NULL");
  return *handle;
}

std::vector<std::string> strings(const char* const* list) {
  std::vector<std::string> words;
  for (; list != nullptr && *list != nullptr; list++) words.emplace_back(*list);
  return words;
}

// Like the calling program, this library is what the next run will trust.
std::string own_library() {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(&own_library), &info) == 0)
    throw Error("cannot find libcordon's own file");
  return std::filesystem::absolute(info.dli_fname);
}

}  // namespace
}  // namespace cordon

using cordon::or_else;
using cordon::required;
using cordon::strings;

const char* cordon_last_error() { return cordon::last_error.c_str(); }

cordon_policy* cordon_policy_load(const char* folder, const char* const* policies, const char* const* rules) {
  return or_else<cordon_policy*>(nullptr, [&] {
    cordon::Context context = cordon::Context::of_this_process(folder != nullptr ? folder : ".");
    context.own_programs = {cordon::own_program(), cordon::own_library()};
    cordon::Policy policy =
        cordon::load_policy({strings(policies), cordon::parse_rule_flags(strings(rules))}, context);
    cordon::refuse_unfit_workspace(policy, context);
    cordon::compile(policy, cordon::MountTable::of_this_process());
    return new cordon_policy{std::move(context), std::move(policy)};
  });
}

void cordon_policy_free(cordon_policy* policy) { delete policy; }

cordon_sandbox* cordon_spawn(const cordon_policy* policy, const char* const* argv, const char* name,
                             const int* streams) {
  return or_else<cordon_sandbox*>(nullptr, [&] {
    return new cordon_sandbox{
        {required(policy).policy, policy->context, strings(argv), name != nullptr ? name : "",
         streams != nullptr ? std::array{streams[0], streams[1], streams[2]} : std::array{0, 1, 2}}};
  });
}

int cordon_next_event(cordon_sandbox* sandbox, int timeout_ms, const cordon_sandbox_event** event) {
  return or_else(-1, [&]() -> int {
    required(event) = nullptr;
    std::optional<cordon::Event> next = required(sandbox).run.next_event(
        timeout_ms < 0 ? cordon::kForever : std::chrono::milliseconds(timeout_ms));
    if (!next) return sandbox->run.has_ended() ? CORDON_NO_MORE_EVENTS : CORDON_NO_EVENT_YET;
    const cordon::Event& kept = sandbox->event = std::move(*next);
    sandbox->json = cordon::json_line(kept);
    sandbox->json.pop_back();
    sandbox->shown = {kept.op == cordon::kLostOp ? "" : cordon::kDecisionNames.at(kept.decision).data(),
                      kept.op.c_str(),
                      kept.target.c_str(),
                      kept.rule.c_str(),
                      kept.count,
                      kept.quiet ? 1 : 0,
                      sandbox->json.c_str()};
    *event = &sandbox->shown;
    return CORDON_EVENT;
  });
}

int cordon_allow(cordon_sandbox* sandbox, const char* const* rules) {
  return or_else(-1, [&] {
    cordon::add_rules(required(sandbox).run.confined().id(), cordon::parse_rule_flags(strings(rules)));
    return 0;
  });
}

void cordon_signal(cordon_sandbox* sandbox, int signal) {
  if (sandbox != nullptr) sandbox->run.confined().process().send_signal(signal);
}

int cordon_wait(cordon_sandbox* sandbox) {
  return or_else(-1, [&] { return required(sandbox).run.wait(); });
}

void cordon_sandbox_free(cordon_sandbox* sandbox) { delete sandbox; }
