#include "events/advice.h"

#include <fmt/core.h>

#include "base/paths.h"
#include "base/text.h"
#include "policy/glob.h"
#include "policy/hazards.h"
#include "policy/host_name.h"

namespace cordon {
namespace {

struct Advice {
  std::string flag;  // with its value
  std::string text;  // in place of the flag, or to follow it
};

Advice offer(std::string_view flag, const std::string& value, std::string_view hazard,
             const char* remark = "") {
  if (!hazard.empty()) return {"", fmt::format("warning: allowing this gives away the host: {}", hazard)};
  return {fmt::format("{} {}", flag, shell_word(value)), remark};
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

Advice offer_host(const Event& event) {
  if (event.is(CORDON_OP_RESOLVE)) {
    if (!normal_name(event.target)) return {"", "no rule can name it"};
    return offer("--net", event.target + ":443", "", ", or with the port that it needs");
  }
  const std::string& target = event.target;
  if (event.reason == CORDON_UNCHECKED || event.reason == CORDON_QUIC) return {"", printable(event.rule)};
  if (event.name.empty() && target.ends_with(":53")) {
    return {"", "to look a name up, allow its host with --net HOST:PORT; or allow with --net " +
                    shell_word(target)};
  }
  if (event.reason == CORDON_BARRED_ADDRESS || event.reason == CORDON_NAMELESS || !normal_name(event.name)) {
    return offer("--net", target, address_hazard(target));
  }
  const size_t host = target.find("://") == std::string::npos ? 0 : target.find("://") + 3;
  const std::string port =
      target.starts_with("icmp") ? "" : target.substr(std::min(target.rfind(':'), target.size()));
  return offer("--net", target.substr(0, host) + event.name + port, "");
}

Advice advice_for(const Event& event) {
  const std::string rule = printable(event.rule);
  if (event.reason >= CORDON_FIRST_FIXED_REASON) return {"", rule};
  if (event.reason == CORDON_WIDENS || event.reason == CORDON_COPY_INSTEAD)
    return {"", rule + "; copy it instead"};
  const bool is_for_host = event.is(CORDON_OP_CONNECT) || event.is(CORDON_OP_RESOLVE);
  const bool is_past_flags = is_for_host || event.rule.find(" exec.deny ") != std::string::npos;
  if (event.reason == CORDON_DENIED && is_past_flags) return {"", "no flag lifts " + rule};
  if (event.truncated && !event.is(CORDON_OP_EXEC))
    return {"", "the path is too long to show; grant a folder above it"};

  const std::string& target = event.blamed();
  if (is_for_host) return offer_host(event);
  if (event.is(CORDON_OP_LISTEN)) return offer("--listen", target, "");
  if (event.reason == CORDON_UNNAMED_DEVICE && !path_beneath(target, "/dev")) return {"", rule};
  const std::string pattern = rule_for(target);
  if (event.is(CORDON_OP_UNIX)) return offer("--unix", pattern, socket_hazard(target));
  if (event.is(CORDON_OP_READ) || event.is(CORDON_OP_EXEC))
    return offer("--read", pattern, read_hazard(target));
  return offer("--write", pattern, write_hazard(target),
               event.reason == CORDON_PROTECTED_NAME ? " (programs outside the sandbox run or obey it)" : "");
}

}  // namespace

std::string advise(const Event& event) {
  if (event.is_administrators())
    return fmt::format("only the administrator can change {}: {}", printable(event.layer),
                       printable(event.rule));
  if (event.layer != kOwnLayer)
    return fmt::format("the enclosing sandbox {} refuses it: {}", printable(event.layer),
                       printable(event.rule));
  const Advice advice = advice_for(event);
  return advice.flag.empty() ? advice.text : "allow with " + advice.flag + advice.text;
}

std::string mend_command(const Event& event) {
  if (event.decision == CORDON_DECISION_ALLOW || !event.has_decision() || event.is_administrators())
    return "";
  const Advice advice = advice_for(event);
  if (advice.flag.empty()) return advice.text == printable(event.rule) ? "" : "# " + advice.text;
  const std::string& name = event.layer == kOwnLayer ? event.sandbox : event.layer;
  // A name that starts with a dash would be read as an option.
  const std::string word = shell_word(name);
  return name.starts_with('-') ? fmt::format("cordon allow {} -- {}", advice.flag, word)
                               : fmt::format("cordon allow {} {}", word, advice.flag);
}

}  // namespace cordon
