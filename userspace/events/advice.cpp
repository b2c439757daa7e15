#include "events/advice.h"

#include <fmt/core.h>

#include "base/paths.h"
#include "base/text.h"
#include "policy/glob.h"
#include "policy/hazards.h"

namespace cordon {
namespace {

std::string offer(std::string_view flag, const std::string& value, std::string_view hazard) {
  if (!hazard.empty()) return fmt::format("warning: allowing this gives away the host: {}", hazard);
  return fmt::format("allow with {} {}", flag, shell_word(value));
}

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

}  // namespace

std::string advise(const Event& event) {
  std::string rule = printable(event.rule);
  if (event.layer != kOwnLayer)
    return fmt::format("the enclosing sandbox {} refuses it: {}", printable(event.layer), rule);
  if (event.reason >= CORDON_FIRST_FIXED_REASON) return rule;
  if (event.reason == CORDON_WIDENS || event.reason == CORDON_COPY_INSTEAD) return rule + "; copy it instead";
  const bool is_past_flags =
      event.is(CORDON_OP_CONNECT) || event.rule.find(" exec.deny ") != std::string::npos;
  if (event.reason == CORDON_DENIED && is_past_flags) return "no flag lifts " + rule;
  if (event.truncated && !event.is(CORDON_OP_EXEC))
    return "the path is too long to show; grant a folder above it";

  const std::string& target = event.blamed();
  if (event.is(CORDON_OP_CONNECT)) return offer("--net", target, address_hazard(target));
  if (event.is(CORDON_OP_LISTEN)) return offer("--listen", target, "");
  if (event.reason == CORDON_UNNAMED_DEVICE && !path_beneath(target, "/dev")) return rule;
  const std::string pattern = rule_for(target);
  if (event.is(CORDON_OP_UNIX)) return offer("--unix", pattern, socket_hazard(target));
  if (event.is(CORDON_OP_READ) || event.is(CORDON_OP_EXEC))
    return offer("--read", pattern, read_hazard(target));
  const std::string flag = offer("--write", pattern, write_hazard(target));
  return event.reason == CORDON_PROTECTED_NAME ? flag + " (programs outside the sandbox run or obey it)"
                                               : flag;
}

}  // namespace cordon
