#include "daemon/sandbox/changes.h"

#include <fmt/core.h>

#include <gsl/util>

#include "daemon/sandbox/gateways.h"
#include "daemon/sandbox/life_cycle.h"
#include "daemon/sandbox/resource_limits.h"
#include "daemon/state/records.h"

namespace cordon {
namespace {

void revise(Daemon& daemon, Sandbox& sandbox, Revision wanted, CompileRequest request,
            std::function<void()> on_switch = nullptr) {
  const RevisionPtr old = sandbox.revision();
  // A gateway may have admitted addresses under the number of a change that failed.
  __u64& last_number = daemon.layers[*sandbox.slot].last_revision;
  wanted.number = last_number += (last_number - old->number) % 2 + 1;
  Compiled compiled = compile(daemon, sandbox, std::move(wanted), std::move(request));
  compiled.on_switch = std::move(on_switch);
  const RevisionPtr next = compiled.revision;
  if (next->facts.brief_rules > old->facts.brief_rules) {
    sandbox.questions.brief_rules_end = std::chrono::steady_clock::now() + kTimeOfBriefRules;
    sandbox.questions.next_look = {};
  }
  Quota::Charge slots = next->layers() != old->layers()
                            ? daemon.sandbox_quota.take(sandbox.quota_owner, next->layers())
                            : sandbox.count_charge;
  provide_controllers(sandbox, next->facts);

  const auto tell_launcher = gsl::finally([&sandbox] { sandbox.revised.ring(); });
  const RevisionPtr earlier = sandbox.recent.at(next->number & 1).store(next);
  try {
    try {
      prepare_gateway(daemon, sandbox, *next);
    } catch (const Error&) {
      // A sandbox must not be able to fend an administrator off. Its names fail closed until a gateway
      // starts.
      if (next->guardrails == old->guardrails && !sandbox.is_container()) throw;
    }
    // From here on, a cordond that takes over completes the change.
    save_record(sandbox.record, *next);
    set_limits(sandbox, next->facts);
    switch_tables(daemon, sandbox, std::move(compiled));
  } catch (const std::exception&) {
    sandbox.is_stale = true;
    sandbox.recent.at(next->number & 1).store(earlier);
    end_gateway(daemon, sandbox);
    save_record(sandbox.record, *old);
    set_limits(sandbox, old->facts);
    throw;
  }
  sandbox.count_charge = std::move(slots);
  release_gateway(daemon, sandbox);
}

// In a container, a denial follows the host's links and the container's.
WorkerPool::Compiled resolve_guardrail(Daemon& daemon, const Sandbox& sandbox, ResolveRequest request) {
  const Process first = Process::open(1);
  const Fd root = (sandbox.is_container() ? first : sandbox.launcher.value()).open_entry("root", O_PATH);
  if (sandbox.is_container() && sandbox.root) {
    ResolveRequest inside = request;
    inside.is_container = true;
    request.earlier = daemon.workers.resolve(sandbox.quota_owner, inside, sandbox.root.get()).rules;
  }
  return daemon.workers.resolve(sandbox.quota_owner, request, root.get());
}

}  // namespace

std::vector<Guardrail> resolve_guardrails(Daemon& daemon, const Sandbox& sandbox, const GuardrailSet& set,
                                          const std::vector<Guardrail>& earlier) {
  std::vector<Guardrail> resolved;
  for (const AdminPolicy& policy : set.policies) {
    const auto old = std::ranges::find(earlier, policy.name, &Guardrail::name);
    ResolveRequest request{policy, CORDON_GUARDRAIL, set.homes, sandbox.record.context.homes,
                           sandbox.record.info.uid};
    if (old != earlier.end()) request.earlier = old->rules->rules;
    auto done = resolve_guardrail(daemon, sandbox, std::move(request));
    const bool is_same =
        old != earlier.end() && old->audit == policy.audit && old->rules->rules == done.rules;
    resolved.push_back(
        is_same ? *old
                : Guardrail{new_admin_layer_id(), policy.name, policy.audit,
                            std::make_shared<const Revision>(Revision{0, done.rules, done.facts})});
  }
  return resolved;
}

CompileRequest request_for(const Sandbox& sandbox, PackedRules rules,
                           const std::vector<Guardrail>& guardrails) {
  std::vector<std::string> hosts;
  for (const Guardrail& one : guardrails)
    std::ranges::copy(one.rules->facts.guarded_hosts, std::back_inserter(hosts));
  return {.rules = std::move(rules),
          .has_guarded_names = std::ranges::any_of(
              guardrails, [](const Guardrail& one) { return one.rules->facts.denies_names; }),
          .only_audits = sandbox.record.info.audit,
          .asks = sandbox.questions.is_heard,
          .guarded_hosts = std::move(hosts)};
}

bool change_policy(Daemon& daemon, Sandbox& sandbox, const ChangeRequest& request, Fd proxy_logins) {
  if (!sandbox.is_running()) throw Error("the sandbox has ended");
  const RevisionPtr old = sandbox.revision();
  if (request.revision != old->number) return false;
  CompileRequest rules = request_for(sandbox, request.rules, old->guardrails);
  rules.earlier = old->rules;
  rules.replaces = request.replaces;
  const bool brings_logins = static_cast<bool>(proxy_logins);
  // One that started after a container's secrets were lost has no certificate authority.
  if (brings_logins && sandbox.is_container() && !sandbox.has_logins) end_gateway(daemon, sandbox);
  if (brings_logins) std::swap(sandbox.gateway.logins[1], proxy_logins);
  try {
    revise(daemon, sandbox,
           {.names = request.replaces || !request.policies.empty() ? request.policies : old->names,
            .guardrails = old->guardrails},
           std::move(rules));
  } catch (const std::exception&) {
    if (brings_logins) std::swap(sandbox.gateway.logins[1], proxy_logins);
    throw;
  }
  if (brings_logins) sandbox.has_logins = true;
  if (request.replaces)
    std::erase_if(sandbox.questions.settled, [](const auto& entry) { return entry.second.was_allowed; });
  daemon.dispatcher.announce(
      sandbox, kChangeOp,
      fmt::format(
          "{}: {}",
          request.replaces ? "replaced" : (request.policies.empty() ? "rules added" : "secrets renewed"),
          sandbox.revision()->describe()));
  return true;
}

CompileRequest request_for(const Sandbox& sandbox) {
  const RevisionPtr revision = sandbox.revision();
  return request_for(sandbox, revision->rules, revision->guardrails);
}

void amend_policy(Daemon& daemon, Sandbox& sandbox, CompileRequest request, const std::string& why,
                  std::function<void()> on_switch) {
  const RevisionPtr old = sandbox.revision();
  revise(daemon, sandbox, {.names = old->names, .guardrails = old->guardrails}, std::move(request),
         std::move(on_switch));
  daemon.dispatcher.announce(sandbox, kChangeOp, why + ": " + sandbox.revision()->describe());
}

bool lacks_guardrails(const Daemon& daemon, const Sandbox& sandbox) {
  // Until the files have been read, an adopted sandbox keeps what it has.
  const auto set = daemon.guardrails.load();
  return set && !sandbox.enclosing && !sandbox.is_attachment() && !sandbox.has_stopped &&
         sandbox.guardrail_set.load() != set;
}

void follow_guardrails(Daemon& daemon, Sandbox& sandbox) {
  if (!lacks_guardrails(daemon, sandbox) || !sandbox.is_running()) return;
  const auto set = daemon.guardrails.load();
  const RevisionPtr old = sandbox.revision();
  const std::vector<Guardrail> guardrails = resolve_guardrails(daemon, sandbox, *set, old->guardrails);
  if (guardrails != old->guardrails) {
    revise(daemon, sandbox, {.names = old->names, .guardrails = guardrails},
           request_for(sandbox, old->rules, guardrails));
    daemon.dispatcher.announce(sandbox, kChangeOp, "guardrails changed: " + sandbox.revision()->describe());
  }
  sandbox.guardrail_set.store(set);
}

// Each sandbox's own thread does the work, so that none can hold up another's.
void set_guardrails(Daemon& daemon, GuardrailSet guardrails) {
  daemon.guardrails.store(std::make_shared<const GuardrailSet>(std::move(guardrails)));
  std::vector<std::future<bool>> tried;
  for (const SandboxPtr& sandbox : daemon.registry.all())
    tried.push_back(
        sandbox->mailbox.post([&daemon, raw = sandbox.get()] { follow_guardrails(daemon, *raw); }));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  for (const std::future<bool>& one : tried) one.wait_until(deadline);
}

}  // namespace cordon
