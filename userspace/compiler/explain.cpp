#include "compiler/explain.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "address.h"
#include "base/io.h"
#include "base/paths.h"
#include "base/text.h"
#include "compiler/compiler.h"
#include "kernel_controls.h"
#include "policy/model/glob.h"
#include "policy/model/network_rules.h"
#include "policy/model/request_rules.h"
#include "policy/resolve/environment.h"

namespace cordon {
namespace {

mode_t mode_of(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 ? status.st_mode : 0;
}

bool has_other_names(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 1;
}

bool is_device(mode_t mode) { return S_ISCHR(mode) || S_ISBLK(mode); }

bool has_type(const Mount* mount, std::initializer_list<std::string_view> types) {
  return mount != nullptr && std::ranges::find(types, mount->type) != types.end();
}

// The kernel asks this of each folder on the way; the nearest one that exists stands for them all.
bool ignores_case(const Mount* mount, std::string path) {
  if (mount != nullptr && mount->ignores_case) return true;
  if (!has_type(mount, {"ext4", "f2fs", "tmpfs", "bcachefs"})) return false;
  do {
    path = parent_path(path);
  } while (mode_of(path) == 0 && path != "/");
  const Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  int flags = 0;
  return ioctl(folder.get(), FS_IOC_GETFLAGS, &flags) == 0 && (flags & FS_CASEFOLD_FL) != 0;
}

bool is_process_entry(const Mount* mount, const std::string& path) {
  if (!has_type(mount, {"proc"})) return false;
  const std::string_view rest = path_beneath(path, mount->point).value_or("");
  return rest.size() > 1 && std::isdigit(static_cast<unsigned char>(rest[1])) != 0;
}

}  // namespace

Explainer::Explainer(const Policy& policy, MountTable mounts, cordon_kind kind)
    : policy_(policy),
      mounts_(std::move(mounts)),
      kind_(kind),
      table_(compile(policy_, mounts_, {.is_admin_layer = kind != CORDON_SANDBOX})) {}

cordon_state Explainer::state_of(const std::string& path) const {
  const auto place = mounts_.locate(path);
  return place ? table_.state_of(*place, ignores_case(mounts_.mount_of(path), path)) : cordon_state{};
}

// The tables keep no grant's number, so that paths under different grants can share states.
const Rule* Explainer::closest_rule(const std::string& path, std::initializer_list<RuleKind> kinds) const {
  const std::vector<std::string> names = mounts_.aliases_of(path);
  const Rule* best = nullptr;
  size_t best_length = 0;
  for (const Rule& rule : policy_.rules) {
    if (std::ranges::find(kinds, rule.kind) == kinds.end() || !rule.pattern.starts_with('/')) continue;
    const size_t length = split_pattern(rule.pattern).literal.size();
    if (length >= best_length &&
        std::ranges::any_of(names, [&](const auto& name) { return covers(rule.pattern, name); })) {
      best = &rule;
      best_length = length;
    }
  }
  return best;
}

Answer Explainer::refusal(const std::string& path, const cordon_state& state, uint16_t rule) const {
  if ((state.access & CORDON_PLACED) == 0) return {.reason = CORDON_UNPLACED};
  return {.rule = policy_.blamed(rule, path, mounts_), .reason = rule != 0 ? CORDON_DENIED : CORDON_NO_GRANT};
}

Answer Explainer::ask_read(const std::string& path, const cordon_state& state) const {
  const mode_t mode = mode_of(path);
  if ((state.access & (CORDON_READ | CORDON_READ_OWN)) == 0) {
    Answer answer = refusal(path, state, state.read_rule);
    if ((state.access & CORDON_ABSENT) != 0) answer.note = "it looks absent, and its refusal is not shown";
    return answer;
  }
  if (is_device(mode) && (state.access & CORDON_READ_DEVICE) == 0) return {.reason = CORDON_UNNAMED_DEVICE};
  if ((state.access & CORDON_READ) != 0)
    return {true, closest_rule(path, {RuleKind::kRead, RuleKind::kWrite})};
  const Rule* scratch = closest_rule(path, {RuleKind::kScratch, RuleKind::kList});
  return S_ISDIR(mode) ? Answer{true, scratch} : Answer{false, scratch, CORDON_NOT_OWN, true};
}

Answer Explainer::ask_write(const std::string& path, const cordon_state& state) const {
  const mode_t mode = mode_of(path);
#define NAME_OF(number, name) name,
  if (kind_ == CORDON_SANDBOX && has_type(mounts_.mount_of(path), {CORDON_KERNEL_CONTROLS(NAME_OF)}))
    return {.reason = CORDON_KERNEL_CONTROL};
#undef NAME_OF
  if ((state.access & CORDON_SEALED) != 0) return {.reason = CORDON_SEALED_PATH};
  if ((state.access & (CORDON_WRITE | CORDON_SCRATCH)) == 0) return refusal(path, state, state.write_rule);
  if (is_device(mode) && (state.access & CORDON_WRITE_DEVICE) == 0) return {.reason = CORDON_UNNAMED_DEVICE};
  if ((state.access & CORDON_PROTECTED) != 0 || ((state.access & CORDON_GUARDS_FILE) != 0 && S_ISREG(mode))) {
    const bool has_exceptions = (state.access & CORDON_PROTECTS_OWN) == 0;
    if (has_exceptions && mode == 0 && (state.access & CORDON_DISPOSABLE) != 0)
      return {.allowed = true,
              .rule = closest_rule(path, {RuleKind::kWrite}),
              .note = "it is protected, but new in a private folder"};
    return {false, policy_.blamed(state.write_rule, path, mounts_), CORDON_PROTECTED_NAME, has_exceptions};
  }
  if ((state.access & CORDON_GUARDS_HARD_LINKS) != 0 && has_other_names(path))
    return {.reason = CORDON_HARD_LINKED, .ownership_decides = kind_ != CORDON_ATTACHMENT};
  if ((state.access & CORDON_WRITE) != 0) return {true, closest_rule(path, {RuleKind::kWrite})};
  const Rule* scratch = closest_rule(path, {RuleKind::kScratch});
  return mode == 0 ? Answer{true, scratch} : Answer{false, scratch, CORDON_NOT_OWN, true};
}

Answer Explainer::ask_secrecy(const Answer& otherwise, const std::string& path, const cordon_state& state,
                              bool changes) const {
  const mode_t mode = mode_of(path);
  if (!otherwise.allowed || (state.access & (changes ? CORDON_SECRET_CHANGE : CORDON_SECRET_READ)) == 0 ||
      S_ISDIR(mode) || S_ISLNK(mode) || (changes && mode == 0))
    return otherwise;
  Answer answer{false, policy_.blamed(state.secret_rule, path, mounts_), CORDON_DENIED, true};
  if (kind_ == CORDON_SANDBOX)
    answer.screening = (state.access & CORDON_SECRET_BY_NAME) != 0 ? Answer::Screening::kByName
                                                                   : Answer::Screening::kByContent;
  return answer;
}

Answer Explainer::ask_connect(const std::string& target) const {
  const NetworkRules rules(policy_);
  if (const Destination named = parse_target(target); !named.name.empty()) {
    if (kind_ == CORDON_ATTACHMENT && policy_.last(RuleKind::kGatewayRead) == nullptr)
      return {.allowed = true, .note = "it judges only addresses; ask about one"};
    const Ruling ruling = rules.on_name(named.name, named.ports.first, named.ports.protocols);
    const bool is_by_request = RequestRules(policy_).has_rule_for(named.name, named.ports.first);
    return {ruling.allows(), policy_.numbered(ruling.rule), ruling.reason, false,
            ruling.allows() && is_by_request ? "each request is judged; ask `cordon why request`" : ""};
  }
  const cordon_endpoint endpoint = parse_endpoint(target);
  const bool may_be_own = cordon_is_loopback(endpoint.address) != 0;
  const auto rule = table_.address_rule(endpoint, false);
  if (!rule) {
    const bool is_remote = (cordon_scope_of(endpoint.address) & (CORDON_REMOTE4 | CORDON_REMOTE6)) != 0;
    return {.reason = CORDON_NO_GRANT,
            .ownership_decides = may_be_own,
            .note = is_remote && kind_ != CORDON_GUARDRAIL && rules.needs_gateway()
                        ? "a name that gives this address may allow it"
                        : ""};
  }
  if (rule->action == CORDON_ADDRESS_DENY)
    return {false, policy_.numbered(rule->rule), CORDON_DENIED, may_be_own};
  return {
      .allowed = true,
      .rule = policy_.numbered(rule->rule),
      .note = rule->action == CORDON_ADDRESS_DIVERT ? "it goes to the gateway, which checks host names" : ""};
}

Answer Explainer::ask_listen(const std::string& target) const {
  // It is written as a rule is.
  const cordon_address_rule asked =
      parse_destination({RuleKind::kNetListen, target, "why", 0, target}).entries.at(0);
  cordon_endpoint endpoint{.port = asked.first_port,
                           .protocol = static_cast<uint16_t>(asked.protocols & -asked.protocols)};
  std::ranges::copy(asked.address, std::begin(endpoint.address));
  if (const auto rule = table_.address_rule(endpoint, true)) return {true, policy_.numbered(rule->rule)};
  if (cordon_is_loopback(endpoint.address) != 0)
    return {.allowed = true, .note = "only this machine can reach it, which needs no rule"};
  return {.reason = CORDON_NO_GRANT,
          .note = "a server can bind there, but only this machine's clients get in"};
}

Answer Explainer::ask_variable(const std::string& name) const {
  const auto secret = std::ranges::find_if(policy_.rules, [&name](const Rule& rule) {
    return rule.kind == RuleKind::kCredential && rule.text.starts_with(name + "@");
  });
  if (secret != policy_.rules.end())
    return {.allowed = true, .rule = &*secret, .note = "it holds a stand-in, and not the real value"};
  const char* value = std::getenv(name.c_str());
  const Rule* rule = rule_that_removes(policy_, name, value != nullptr ? value : "");
  return {rule == nullptr, rule, rule == nullptr ? CORDON_ALLOWED : CORDON_DENIED};
}

Answer Explainer::ask_unix(const std::string& target, const cordon_state& state) const {
  const bool is_abstract = target.starts_with('@');
  if (kind_ == CORDON_SANDBOX && target.starts_with(CORDON_INTEROP_FOLDER))
    return {.reason = CORDON_UNSUPPORTED, .note = "WSL would start Windows programs, outside the sandbox"};
  if (kind_ != CORDON_SANDBOX && state.read_rule != 0)
    return {false, policy_.blamed(state.read_rule, target, mounts_), CORDON_DENIED, true};
  if ((state.access & CORDON_CONNECT) == 0) return {.reason = CORDON_NO_GRANT, .ownership_decides = true};
  if (!is_abstract) return {true, closest_rule(target, {RuleKind::kUnixConnect})};
  const auto rule = std::ranges::find_if(policy_.rules, [&](const Rule& candidate) {
    return candidate.kind == RuleKind::kUnixConnect && glob_matches(candidate.pattern, target);
  });
  return {true, rule != policy_.rules.end() ? &*rule : nullptr};
}

Answer Explainer::ask(Question question, const std::string& target) const {
  Answer answer = ask_table(question, target);
  if (kind_ == CORDON_ATTACHMENT) answer.ownership_decides = false;
  return answer;
}

Answer Explainer::ask_table(Question question, const std::string& target) const {
  if (question == Question::kConnect) return ask_connect(target);
  if (question == Question::kRequest) return ask_request(target);
  if (question == Question::kListen) return ask_listen(target);
  if (question == Question::kVariable) return ask_variable(target);
  if (question == Question::kUnix && target.starts_with('@')) {
    return ask_unix(target, table_.state_of_abstract(target.substr(1)));
  }
  const Answer as_written = ask_path(question, target, state_of(target));
  const Mount* mount = mounts_.mount_of(target);
  if (mount == nullptr || !mount->may_ignore_case()) return as_written;
  const Answer folded = ask_path(question, target, table_.state_of(*mounts_.locate(target), true));
  const auto strictness = [](const Answer& answer) {
    return answer.allowed ? 0 : (answer.ownership_decides ? 1 : 2);
  };
  return strictness(folded) > strictness(as_written) ? folded : as_written;
}

Answer Explainer::ask_path(Question question, const std::string& target, const cordon_state& state) const {
  if (question == Question::kUnix) return ask_unix(target, state);
  const Mount* mount = mounts_.mount_of(target);
  if (kind_ == CORDON_GUARDRAIL && is_process_entry(mount, target)) return {.allowed = true};
  if (kind_ == CORDON_SANDBOX && is_process_entry(mount, target))
    return {.reason = CORDON_OUTSIDE, .ownership_decides = true};
  const bool changes = question == Question::kWrite || S_ISFIFO(mode_of(target));
  Answer answer =
      ask_secrecy(changes ? ask_write(target, state) : ask_read(target, state), target, state, changes);
  if (!answer.allowed && has_type(mount, {"devpts"})) answer.ownership_decides = true;
  if (question == Question::kExec && (answer.allowed || answer.ownership_decides) &&
      (state.access & CORDON_NO_EXEC) != 0) {
    return refusal(target, state, state.exec_rule);
  }
  return answer;
}

}  // namespace cordon
