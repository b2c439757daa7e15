// The part of Server that tells what runs, and under which rules.
#include "daemon/server/server.h"

namespace cordon {
namespace {

// A nested sandbox may have had that variable removed.
Rule without_secrets(Rule rule) {
  if (rule.kind == RuleKind::kEnvSet)
    rule.text = rule.pattern = rule.pattern.substr(0, rule.pattern.find('=')) + "=***";
  // One that an earlier release started may hold a log-in.
  const size_t login_end = rule.kind == RuleKind::kProxy || rule.kind == RuleKind::kHttpProxy
                               ? rule.pattern.rfind('@')
                               : std::string::npos;
  if (login_end != std::string::npos) {
    const size_t start = rule.pattern.find("://") < login_end ? rule.pattern.find("://") + 3 : 0;
    rule.pattern.replace(start, login_end - start, "***");
  }
  return rule;
}

void add_guardrails(Description& description, const GuardrailSet& guardrails) {
  for (const AdminPolicy& policy : guardrails.policies)
    description.layers.push_back(
        {std::string(kGuardrailPrefix) + policy.name, policy.audit, policy.rules, CORDON_GUARDRAIL});
}

Description::Layer layer_of_attachment(const Sandbox& attachment) {
  const SandboxRecord& record = attachment.record;
  return {std::string(kAttachmentPrefix) + record.info.name, record.info.audit,
          record.attachment.policy.rules, CORDON_ATTACHMENT, record.attachment.mounts_pid};
}

}  // namespace

SandboxList Server::list(const Caller& caller) const {
  constexpr size_t kMaxCommandBytes = 2048;
  SandboxList list;
  for (const SandboxPtr& sandbox : daemon_.registry.all()) {
    if (!caller.may_see(sandbox->record.info) || !sandbox->slot) continue;
    SandboxInfo& info = list.sandboxes.emplace_back(sandbox->record.info);
    info.has_stopped = sandbox->has_stopped;
    info.audit = sandbox->only_audits();
    info.events = shared(daemon_.layers[*sandbox->slot].happened);
    info.refused = shared(daemon_.layers[*sandbox->slot].refused);
    // One user's huge command must not make the list too large for root to get.
    shorten_arguments(info.command, kMaxCommandBytes);
  }
  return list;
}

Description Server::describe(const Caller& caller, const std::string& name) const {
  SandboxPtr sandbox = caller.sandbox ? launched_by(caller, name) : daemon_.registry.find(caller, name);
  if (!sandbox) {
    // A confined caller learns only of the policies that cover it.
    sandbox = caller.sandbox;
    while (sandbox && !name.empty() && sandbox->record.info.name != name) sandbox = sandbox->enclosing;
  }
  if (!sandbox) throw Error("inside a sandbox, you can ask only about it and those around it");
  const SandboxRecord& record = sandbox->record;
  if (record.info.is_attachment) return {.layers = {layer_of_attachment(*sandbox)}, .id = record.info.id};
  const std::string cgroup = record.info.cgroup;
  Description description{.id = record.info.id,
                          .uid = record.info.uid,
                          .folder = record.info.folder,
                          .context = record.context,
                          .container = record.info.container,
                          .has_logins = sandbox->has_logins};
  for (; sandbox; sandbox = sandbox->enclosing) {
    const RevisionPtr revision = sandbox->revision();
    if (description.layers.empty()) {
      description.revision = revision->number;
      description.context.policies = revision->names;
    }
    std::vector<Rule> rules = revision->rules.unpack();
    std::ranges::transform(rules, rules.begin(), without_secrets);
    description.layers.push_back({sandbox->record.info.name, sandbox->only_audits(), std::move(rules),
                                  CORDON_SANDBOX,
                                  sandbox->is_container() && !caller.sandbox ? sandbox->record.launcher : 0});
    if (const auto guardrails = sandbox->guardrail_set.load()) add_guardrails(description, *guardrails);
  }
  add_attachments(description, cgroup);
  return description;
}

void Server::add_attachments(Description& description, const std::string& cgroup) const {
  for (const SandboxPtr& attachment : daemon_.registry.attachments_over(cgroup))
    description.layers.push_back(layer_of_attachment(*attachment));
  for (const std::string& stray : cgroups_of_strays(daemon_)) {
    if (path_beneath(cgroup, stray))
      description.layers.push_back(
          {.name = std::string(kAttachmentPrefix) + stray, .kind = CORDON_ATTACHMENT, .is_unknown = true});
  }
}

Description Server::describe_admin_layers(const Caller& caller) const {
  Description description;
  add_guardrails(description, *daemon_.guardrails.load());
  add_attachments(description, join_path(daemon_.cgroup_root, Process::open(caller.pid).cgroup()));
  return description;
}

}  // namespace cordon
