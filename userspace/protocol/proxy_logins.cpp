#include "protocol/proxy_logins.h"

#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/io.h"
#include "policy/model/proxy.h"

namespace cordon {
namespace {

bool has_login(const Rule& rule) {
  return is_proxy_rule(rule.kind) && without_password(rule).pattern != rule.pattern;
}

}  // namespace

RulesToSend::RulesToSend(const std::vector<Rule>& whole, std::string_view vault) {
  std::vector<Rule> secret;
  std::ranges::copy_if(whole, std::back_inserter(secret), has_login);
  if (secret.empty() && std::ranges::count(whole, RuleKind::kCredential, &Rule::kind) == 0) {
    rules = whole;
  } else {
    std::vector<Rule> plain;
    std::ranges::transform(whole, std::back_inserter(plain), without_password);
    rules = plain;
  }
  if (secret.empty() && vault.empty()) return;
  logins = memory_file("proxy-logins", PackedRules(secret).bytes() + std::string(vault));
}

std::string restore_proxy_logins(std::vector<Rule>& rules, int logins) {
  // A gateway may open files with this call alone.
  const open_how how{.flags = O_RDONLY | O_CLOEXEC};
  const std::string path = "/proc/self/fd/" + std::to_string(logins);
  const Fd file(static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof(how))));
  const std::string bytes =
      read_all(checked(file.get(), "read the proxy's log-in"), "the proxy's log-in", 4 * kMaxPolicyBytes);
  std::string_view rest = bytes;
  for (const Rule& login : PackedRules::take(rest).unpack()) {
    for (Rule& rule : rules) {
      if (rule.kind == login.kind && without_password(rule).pattern == without_password(login).pattern)
        rule.pattern = login.pattern;
    }
  }
  return std::string(rest);
}

}  // namespace cordon
