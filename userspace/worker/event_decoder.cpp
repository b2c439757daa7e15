#include "worker/event_decoder.h"

#include <fmt/core.h>
#include <linux/netlink.h>
#include <netinet/in.h>

#include <algorithm>
#include <climits>

#include "base/paths.h"
#include "base/text.h"
#include "events/grants.h"
#include "events/reasons.h"
#include "events/secrets.h"
#include "policy/model/glob.h"
#include "worker/policies.h"

namespace cordon {
namespace {

constexpr unsigned kProtocolMask = 0xffff;

struct Origin {
  const DecodeRequest& request;
  const MountTable& mounts;
};

std::string path_of(const KernelEvent& raw, cordon_text text, uint32_t device, const Origin& sandbox) {
  const std::vector<std::string> names = split(raw.texts.at(text), '\0');
  std::string path = "/";
  for (auto name = names.rbegin(); name != names.rend(); ++name) path = join_path(path, join_names(*name));
  if ((raw.head.truncated >> text & 1) != 0) return "..." + path;
  const std::vector<std::string> known = sandbox.mounts.names_of({device, path});
  if (known.empty()) return path;
  const auto near = std::ranges::find_if(
      known, [&](const auto& name) { return path_beneath(name, sandbox.request.folder).has_value(); });
  const std::string& name = near != known.end() ? *near : known.front();
  // A user can make a mount point of any length, and cordond refuses a page with a huge event.
  return name.size() <= 4 * size_t{PATH_MAX} ? name : "..." + path;
}

std::string numbered_target(const cordon_event& head) {
  switch (head.op) {
    case CORDON_OP_SOCKET:
      return fmt::format("family {}, type {}, protocol {}", head.number, head.detail >> 16,
                         head.detail & kProtocolMask);
    case CORDON_OP_IPC:
      return fmt::format("id {}", head.number);
    case CORDON_OP_BPF:
      return fmt::format("command {}", head.number);
    case CORDON_OP_CGROUP:
      return "CLONE_INTO_CGROUP";
    case CORDON_OP_MOUNT:
      return fmt::format("more than {} filesystems", +CORDON_MAX_OWN_MOUNTS);
    case CORDON_OP_PERF:
      return "a whole CPU";
    case CORDON_OP_NAMESPACE:
      return fmt::format("user:[{}]", head.number);
    default:
      if (head.number != 0) return fmt::format("pid {}", static_cast<int32_t>(head.number));
      return head.op == CORDON_OP_SIGNAL ? "SIGIO" : "another process";
  }
}

std::string host_name_of(const KernelEvent& raw) {
  const std::string& text = raw.texts[CORDON_TEXT_TARGET];
  return raw.head.target == CORDON_TARGET_ENDPOINT ? text.substr(0, text.find('\0')) : "";
}

std::string host_target(const KernelEvent& raw, const Origin& sandbox) {
  if (raw.head.op == CORDON_OP_RESOLVE || raw.head.op == CORDON_OP_REQUEST) return host_name_of(raw);
  const cordon_endpoint& endpoint = raw.head.endpoint;
  return format_endpoint(
      endpoint, sandbox.request.has_stand_ins && is_stand_in(address_of(endpoint)) ? host_name_of(raw) : "");
}

// The kernel knows an address's classes, and not which of its name's rules stand behind them.
Ruling ruling_of(const cordon_event& head, const std::string& name, const KnownPolicy& layer) {
  const Ruling given{static_cast<cordon_reason>(head.verdict & CORDON_REASON_MASK),
                     static_cast<uint16_t>(head.verdict >> CORDON_RULE_SHIFT)};
  if (const Rule* rule = layer.policy.numbered(given.rule); rule != nullptr && diverts_host(rule->kind) &&
                                                            head.op == CORDON_OP_CONNECT &&
                                                            head.endpoint.protocol == CORDON_UDP)
    return {CORDON_QUIC};
  if (name.empty() || !layer.gateway_rules || given.rule != 0) return given;
  const cordon_endpoint& endpoint = head.endpoint;
  if (given.reason == CORDON_DENIED) {
    const Ruling named = layer.gateway_rules->on_name(name, endpoint.port, endpoint.protocol);
    return named.reason == CORDON_DENIED ? named : given;
  }
  if (given.reason != CORDON_NO_GRANT) return given;
  if ((head.detail & CORDON_NAME_IS_BARRED) != 0) return {CORDON_BARRED_ADDRESS};
  const bool is_quic = endpoint.protocol == CORDON_UDP && endpoint.port == kWebPorts.back();
  return is_quic && layer.gateway_rules->on_name(name, endpoint.port).allows() ? Ruling{CORDON_QUIC} : given;
}

std::string target_of(const KernelEvent& raw, const Origin& sandbox) {
  switch (raw.head.target) {
    case CORDON_TARGET_PATH:
      return path_of(raw, CORDON_TEXT_TARGET, raw.head.device, sandbox);
    case CORDON_TARGET_NAME:
      return (raw.head.op == CORDON_OP_UNIX ? "@" : "") + raw.texts[CORDON_TEXT_TARGET];
    case CORDON_TARGET_ENDPOINT:
      return host_target(raw, sandbox);
    default:
      return numbered_target(raw.head);
  }
}

// Ordinary programs meet these refusals and carry on, so showing them would be a false alarm.
bool is_routine(const cordon_event& head, const Event& event, const Origin& sandbox) {
  const bool signals_own_job =
      head.op == CORDON_OP_SIGNAL && static_cast<int32_t>(head.number) == sandbox.request.launcher;
  const bool tries_mptcp = head.op == CORDON_OP_SOCKET && (head.detail & kProtocolMask) == IPPROTO_MPTCP;
  // `ss` then reads /proc instead.
  const bool lists_sockets = head.op == CORDON_OP_SOCKET && head.number == AF_NETLINK &&
                             (head.detail & kProtocolMask) == NETLINK_SOCK_DIAG;
  const bool is_searched_name = head.op == CORDON_OP_RESOLVE && (head.detail & CORDON_NAME_IS_ROUTINE) != 0;
  return is_searched_name || event.reason == CORDON_QUIC || head.op == CORDON_OP_INSPECT ||
         event.reason == CORDON_COPY_INSTEAD || signals_own_job || tries_mptcp || lists_sockets;
}

// ssh looks at each key before it asks the agent for it.
bool passes_over_key(const Event& event, const KnownPolicy& layer) {
  return event.exe == "/usr/bin/ssh" && event.is(CORDON_OP_READ) &&
         event.target.find("/.ssh/id_") != std::string::npos &&
         std::ranges::any_of(layer.policy.rules, [](const Rule& rule) {
           return rule.kind == RuleKind::kUnixConnect && rule.text == "${SSH_AUTH_SOCK}";
         });
}

bool is_hushed(const std::string& target, const KnownPolicy& layer) {
  return std::ranges::any_of(layer.quiet_rules, [&target](const Rule* rule) {
    if (rule->pattern.starts_with('@')) return glob_matches(rule->pattern, target);
    return target.starts_with('/') && covers(rule->pattern, target);
  });
}

// The tables keep no number for these. Past a few dozen tries, the event goes without its rule.
const Rule* recording_rule(const Event& event, const KnownPolicy& layer) {
  constexpr size_t kMaxTries = 32;
  size_t tries = 0;
  for (const Rule* rule : layer.recording_rules) {
    if (rule->kind == RuleKind::kRecord) {
      if (rule->pattern == event.op) return rule;
      continue;
    }
    if (!event.op.starts_with("file.") || (rule->kind == RuleKind::kRecordWrite && event.is(CORDON_OP_READ)))
      continue;
    const bool is_plain = rule->pattern.find_first_of("*?[\\") == std::string::npos;
    if (!is_plain && ++tries > kMaxTries) continue;
    for (const std::string* path : {&event.target, &event.destination}) {
      if (!path->empty() &&
          (is_plain ? path_beneath(*path, rule->pattern).has_value() : covers(rule->pattern, *path)))
        return rule;
    }
  }
  return nullptr;
}

// The gateway gives "METHOD HOST[:PORT]/PATH".
void split_request(Event& event) {
  const size_t space = event.target.find(' ');
  event.argv = {event.target.substr(0, space)};
  event.target.erase(0, space + 1);
  event.name = event.target.substr(0, event.target.find_first_of(":/"));
}

Event describe(const KernelEvent& raw, const Origin& sandbox, const KnownPolicy& layer) {
  const cordon_event& head = raw.head;
  if (head.target == CORDON_TARGET_SUSPECT)
    return {.target = path_of(raw, CORDON_TEXT_TARGET, head.device, sandbox)};
  const std::string name = head.op == CORDON_OP_CONNECT ? host_name_of(raw) : "";
  const Ruling ruling = ruling_of(head, name, layer);
  Event event{.op = std::string(kOpNames.at(head.op)),
              .target = target_of(raw, sandbox),
              .name = name,
              .reason = ruling.reason,
              .blames_destination = (head.verdict & CORDON_BLAMES_DESTINATION) != 0};
  if (head.op == CORDON_OP_RENAME || head.op == CORDON_OP_LINK) {
    event.destination = path_of(raw, CORDON_TEXT_DESTINATION, head.device, sandbox);
  }
  if (const std::string& words = raw.texts[CORDON_TEXT_ARGV]; head.op == CORDON_OP_EXEC) {
    event.argv = mask_secrets(unpack_arguments(words));
  } else {
    event.process_name = words.substr(0, words.find('\0'));
  }
  if (head.op == CORDON_OP_REQUEST) split_request(event);
  if (!raw.texts[CORDON_TEXT_EXE].empty())
    event.exe = path_of(raw, CORDON_TEXT_EXE, head.exe_device, sandbox);
  if (head.op == CORDON_OP_EXEC && !raw.texts[CORDON_TEXT_DESTINATION].empty())
    event.parent_exe = path_of(raw, CORDON_TEXT_DESTINATION, head.number, sandbox);
  const Rule* rule =
      raw.knows_numbers ? layer.policy.blamed(ruling.rule, event.blamed(), sandbox.mounts) : nullptr;
  if (event.reason == CORDON_RECORDED) rule = recording_rule(event, layer);
  event.rule = rule != nullptr ? rule->label() : describe_reason(event.reason);
  const bool looks_absent =
      (head.verdict & CORDON_LOOKS_ABSENT) != 0 && head.decision == CORDON_DECISION_DENY;
  event.quiet = head.decision != CORDON_DECISION_ALLOW &&
                (looks_absent || is_routine(head, event, sandbox) || passes_over_key(event, layer) ||
                 is_hushed(event.blamed(), layer));
  if (head.decision == CORDON_DECISION_ASK || head.op == CORDON_OP_LISTEN) {
    event.truncated = head.truncated != 0;
    const bool has_no_way = head.op == CORDON_OP_CONNECT && head.endpoint.protocol != CORDON_TCP &&
                            sandbox.request.has_stand_ins && is_stand_in(address_of(head.endpoint));
    if (!has_no_way)
      event.grant = grant_for(event, raw.is_folder, sandbox.request.folder, sandbox.request.homes);
  }
  return event;
}

}  // namespace

KnownPolicy::KnownPolicy(std::vector<Rule> rules) : policy{std::move(rules)} {
  if (NetworkRules network(policy); network.needs_gateway()) gateway_rules = std::move(network);
  for (const Rule& rule : policy.rules) {
    if (is_recording(rule.kind)) recording_rules.push_back(&rule);
    if (rule.kind == RuleKind::kQuiet) quiet_rules.push_back(&rule);
  }
}

EventPage EventDecoder::decode(const DecodeRequest& request) {
  if (request.forgets) *this = {};
  for (const auto& [key, rules] : request.new_policies) policies_.try_emplace(key, rules.unpack());
  if (request.new_mounts) mounts_[request.mounts] = mount_table_of(*request.new_mounts);
  const Origin sandbox{request, mounts_.at(request.mounts)};
  EventPage page;
  page.events.reserve(request.events.size());
  for (const KernelEvent& raw : request.events)
    page.events.push_back(describe(raw, sandbox, policies_.at(raw.policy)));
  return page;
}

}  // namespace cordon
