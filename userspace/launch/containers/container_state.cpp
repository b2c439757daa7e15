#include "launch/containers/container_state.h"

#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "base/io.h"
#include "policy/resolve/environment.h"
#include "policy/resolve/launch_rules.h"

namespace cordon {

// Containers outlive upgrades, so a later version must read these names.
// NOLINTBEGIN(misc-use-internal-linkage): found by the types' namespace
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Container, id, name, image, pod, pod_namespace, policy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Rule, kind, source, pattern)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Policy, rules)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ResolverSettings, servers, search_domains, ndots)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(IssuedSecrets, variables, withheld_variables, git_settings,
                                                java_options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ContainerState, container, command, folder, home, rootfs,
                                                pid_file, volumes, cgroup, resolver, resolver_paths,
                                                variable_rules, seed, secrets)
// NOLINTEND(misc-use-internal-linkage)

ContainerState ContainerState::load(const std::string& path) {
  const nlohmann::json stored = nlohmann::json::parse(read_file(path));
  auto state = stored.get<ContainerState>();
  state.secrets.vault = from_line<Vault>(stored.at("vault").get<std::string>());
  return state;
}

void ContainerState::save(const std::string& path) const {
  Vault vault = secrets.vault;
  for (Credential& credential : vault.credentials) credential.real = {};
  nlohmann::json stored = *this;
  stored["vault"] = to_line(vault);
  replace_file(path, stored.dump(), S_IRUSR | S_IWUSR);
}

Environment ContainerState::environment_from(Environment given) const {
  Policy policy = variable_rules;
  std::ranges::move(read_launch_rules(), std::back_inserter(policy.rules));
  for (const std::string& name : secrets.withheld_variables) given.erase(name);
  remove_denied_variables(policy, given);
  secrets.give_stand_ins(given);
  set_variables(policy, given);
  return given;
}

}  // namespace cordon
