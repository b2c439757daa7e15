#include "events/advice.h"

#include <fmt/core.h>

#include "base/paths.h"
#include "base/text.h"
#include "base/wording.h"
#include "events/wanted_paths.h"
#include "policy/model/glob.h"
#include "policy/model/hazards.h"
#include "policy/model/host_name.h"

namespace cordon {
namespace {

constexpr const char* kObeyed = " (programs outside the sandbox run or obey it)";

Hint no_flag(std::string reason) { return {.remark = std::move(reason)}; }

Hint offer(const char* flag, const std::string& value, std::string_view hazard, const char* remark = "") {
  if (!hazard.empty()) return no_flag(fmt::format("warning: allowing this gives away the host: {}", hazard));
  return {.flags = {{flag, value}}, .remark = remark};
}

Hint offer_paths(const Event& event, bool is_to_write, const std::vector<std::string>& paths,
                 const char* remark = "") {
  const bool lacks_only_grant = event.reason == CORDON_NO_GRANT || event.reason == CORDON_NOT_OWN;
  Hint hint{.remark = remark, .obstacle = lacks_only_grant ? "" : event.rule};
  for (const std::string& path : paths) {
    Hint one = is_to_write ? offer("--write", rule_for(path), write_hazard(path))
                           : offer("--read", rule_for(path), read_hazard(path));
    if (one.flags.empty()) return one;
    hint.flags.emplace_back(std::move(one.flags[0])).path = path;
  }
  return hint;
}

Hint offer_file(const Event& event) {
  if (const auto repository = wanted_repository(event)) {
    // The presets know a repository by its name.
    const bool opens_hooks = repository->is_to_write && !repository->path.ends_with(".git");
    return offer_paths(event, repository->is_to_write, {repository->path},
                       opens_hooks ? " (git outside the sandbox runs its hooks and obeys its config)" : "");
  }
  if (event.reason != CORDON_PROTECTED_NAME)
    return offer_paths(event, !event.is(CORDON_OP_READ) && !event.is(CORDON_OP_EXEC), {event.blamed()});
  if (!event.is(CORDON_OP_REMOVE)) return offer_paths(event, true, {event.blamed()}, kObeyed);
  Hint hint = offer_paths(event, true, wanted_for_removal(event), kObeyed);
  hint.is_removal = !hint.flags.empty();
  return hint;
}

Hint offer_host(const Event& event) {
  if (event.is(CORDON_OP_RESOLVE)) {
    if (!normal_name(event.target)) return no_flag("no rule can name it");
    return offer("--net", event.target + ":443", "", ", or with the port that it needs");
  }
  const std::string& target = event.target;
  if (event.reason == CORDON_UNCHECKED || event.reason == CORDON_QUIC) return no_flag(printable(event.rule));
  if (event.name.empty() && target.ends_with(":53")) {
    return no_flag("to look a name up, allow its host with --net HOST:PORT; or allow with --net " +
                   shell_word(target));
  }
  if (event.reason == CORDON_BARRED_ADDRESS || event.reason == CORDON_NAMELESS || !normal_name(event.name)) {
    return offer("--net", target, address_hazard(target));
  }
  const size_t host = target.find("://") == std::string::npos ? 0 : target.find("://") + 3;
  const std::string port =
      target.starts_with("icmp") ? "" : target.substr(std::min(target.rfind(':'), target.size()));
  return offer("--net", target.substr(0, host) + event.name + port, "");
}

Hint offer_request(const Event& event) {
  if (event.truncated) return no_flag("the path is too long to show; allow it with --http and a glob");
  const std::string rule = rule_for_request(event.method(), event.target);
  return rule.empty() ? no_flag("no rule can name its method") : offer("--http", rule, "");
}

Hint own_hint(const Event& event) {
  const std::string rule = printable(event.rule);
  if (CORDON_IS_FIXED(event.reason) || event.reason == CORDON_HARD_LINKED) return no_flag(rule);
  if (event.reason == CORDON_WIDENS || event.reason == CORDON_COPY_INSTEAD)
    return no_flag(rule + "; copy it instead");
  const bool is_for_host = event.is(CORDON_OP_CONNECT) || event.is(CORDON_OP_RESOLVE);
  const bool is_past_flags =
      is_for_host || event.is(CORDON_OP_REQUEST) || event.rule.find(" exec.deny ") != std::string::npos;
  if (event.reason == CORDON_DENIED && is_past_flags) return no_flag("no flag lifts " + rule);
  if (event.is(CORDON_OP_REQUEST)) return offer_request(event);
  if (event.truncated && !event.is(CORDON_OP_EXEC))
    return no_flag("the path is too long to show; grant a folder above it");

  const std::string& target = event.blamed();
  if (is_for_host) return offer_host(event);
  if (event.is(CORDON_OP_LISTEN)) return offer("--listen", target, "");
  if (event.reason == CORDON_UNNAMED_DEVICE && !path_beneath(target, "/dev")) return no_flag(rule);
  if (event.is(CORDON_OP_UNIX)) return offer("--unix", rule_for(target), socket_hazard(target));
  return offer_file(event);
}

std::string flags_of(const Hint& hint) {
  std::string words;
  for (const Hint::Flag& flag : hint.flags)
    words += fmt::format("{}{} {}", words.empty() ? "" : " ", flag.name, shell_word(flag.rule));
  return words;
}

}  // namespace

// A rule cannot hold a NUL or end in a blank. Only a path spelled out in full lifts a denial, so `?` stands
// in for them only in abstract names.
std::string rule_for(const std::string& target) {
  std::string pattern = replace_all(escape_glob(target), std::string_view("\0", 1), "?");
  for (const std::string_view blank : kBlanks) {
    if (!pattern.ends_with(blank)) continue;
    return target.starts_with('@') ? pattern.substr(0, pattern.size() - blank.size()) + "?" : pattern + "/";
  }
  return pattern;
}

// A client chooses its method, and must not get to name several with it.
std::string rule_for_request(const std::string& method, const std::string& target) {
  if (method.empty() || method == "WRITE" ||
      method.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != std::string::npos)
    return "";
  return method + " " + escape_glob(target);
}

std::string Hint::text() const { return flags.empty() ? remark : "allow with " + flags_of(*this) + remark; }

Hint hint_for(const Event& event) {
  if (event.is_administrators())
    return no_flag(fmt::format("only the administrator can change {}: {}", printable(event.layer),
                               printable(event.rule)));
  if (event.layer != kOwnLayer)
    return no_flag(fmt::format("the enclosing sandbox {} refuses it: {}", printable(event.layer),
                               printable(event.rule)));
  return own_hint(event);
}

std::string advise(const Event& event) { return hint_for(event).text(); }

std::string allow_command_for(const Event& event) {
  if (event.decision == CORDON_DECISION_ALLOW || !event.has_decision() || event.is_administrators())
    return "";
  if (event.is_question()) return fmt::format("cordon answer {} allow", event.question_id());
  const Hint hint = own_hint(event);
  if (hint.flags.empty()) return hint.remark == printable(event.rule) ? "" : "# " + hint.remark;
  const std::string& name = event.layer == kOwnLayer ? event.sandbox : event.layer;
  // A name that starts with a dash would be read as an option.
  const std::string word = shell_word(name);
  return name.starts_with('-') ? fmt::format("cordon allow {} -- {}", flags_of(hint), word)
                               : fmt::format("cordon allow {} {}", word, flags_of(hint));
}

}  // namespace cordon
