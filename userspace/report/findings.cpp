#include "report/findings.h"

#include <fmt/format.h>

#include "events/endpoint_text.h"
#include "report/html.h"

namespace cordon::reporting {
namespace {

// A name has many addresses, and the name is what a reviewer knows.
std::string host_of(const Event& event) {
  if (event.name.empty()) return event.target;
  const EndpointText parts = split_endpoint(event.target);
  std::string host =
      parts.protocol == "tcp" ? event.name : fmt::format("{}://{}", parts.protocol, event.name);
  return parts.port ? fmt::format("{}:{}", host, *parts.port) : host;
}

std::string request_of(const Event& event) { return fmt::format("{} {}", event.method(), event.target); }

bool changes_file(const Event& event) {
  constexpr std::array kOps = {CORDON_OP_WRITE,  CORDON_OP_CREATE, CORDON_OP_REMOVE,
                               CORDON_OP_RENAME, CORDON_OP_LINK,   CORDON_OP_ATTR};
  return std::ranges::any_of(kOps, [&event](cordon_op op) { return event.is(op); });
}

// Caches and dependencies lie deep, so shallow files matter more.
void add_file(Tally& files, const Event& event, const std::string& path) {
  const bool is_protected = event.reason == CORDON_OWN_PROTECTED || event.reason == CORDON_PROTECTED_NAME;
  files.add(event, path, "",
            is_protected ? kProtectedFile : -static_cast<int>(std::ranges::count(path, '/')));
}

}  // namespace

void Findings::add(const Event& event) {
  counts.add(Counts::of(event));
  if (event.truncated) truncated++;
  if (!event.host.empty() && machines.size() <= kMostMachines) machines.insert(shortened(event.host));
  timeline.add(event);
  sandboxes.add(event);
  processes.add(event);
  if (event.is_notice()) {
    add_notice(event);
  } else if (event.op == kLimitOp) {
    limits.add(event, fmt::format("{} in {}", event.target, event.sandbox), event.rule);
  } else if (event.has_decision() && !event.is_question()) {
    if (event.decision != CORDON_DECISION_ALLOW) add_refusal(event);
    if (event.decision != CORDON_DECISION_DENY) add_activity(event);
  }
}

void Findings::add_notice(const Event& event) {
  if (event.op == kGapOp) {
    gaps++;
    warnings.add(event, event.rule, fmt::format("{} {}", event.op, event.time_us));
  } else if (event.op == kProblemOp || event.op == kReleaseOp ||
             (event.op == kHeartbeatOp && !event.is_proven)) {
    // Gaps have a count of their own, so they must not crowd these out.
    warnings.add(event, event.rule, event.op, 1);
  } else if (event.op != kHeartbeatOp) {
    milestones.add(event, event.sandbox, fmt::format("{} {} {}", event.op, event.time_us, event.sandbox_id),
                   event.op == kChangeOp || event.op == kAnswerOp ? 1 : 0);
  }
}

void Findings::add_refusal(const Event& event) {
  const bool is_audit = event.decision == CORDON_DECISION_AUDIT;
  std::string subject = event.is(CORDON_OP_CONNECT) ? host_of(event) : event.target;
  if (event.is(CORDON_OP_REQUEST)) subject = request_of(event);
  if (!event.quiet && !is_audit && (event.is(CORDON_OP_CONNECT) || event.is(CORDON_OP_RESOLVE))) {
    refused_hosts.add(event, subject);
  }
  if (!event.destination.empty()) subject += " → " + event.destination;
  Tally& tally = event.quiet ? routine : (is_audit ? audited : refused);
  tally.add(event, subject, fmt::format("{} {} {}", event.op, event.layer, event.rule));
}

void Findings::add_activity(const Event& event) {
  if (event.is(CORDON_OP_EXEC) && event.decision == CORDON_DECISION_ALLOW) execs = sum(execs, event.count);
  if (event.is(CORDON_OP_CONNECT)) hosts.add(event, host_of(event));
  if (event.is(CORDON_OP_REQUEST)) requests.add(event, request_of(event));
  if (event.is(CORDON_OP_UNIX)) sockets.add(event, event.target);
  if (event.is(CORDON_OP_READ)) add_file(read, event, event.target);
  if (!changes_file(event)) return;
  // A link leaves its source as it was.
  if (!event.is(CORDON_OP_LINK) || event.destination.empty()) add_file(written, event, event.target);
  if (!event.destination.empty()) add_file(written, event, event.destination);
}

}  // namespace cordon::reporting
