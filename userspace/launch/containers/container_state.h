#pragma once

#include "launch/secrets/issued_secrets.h"
#include "policy/resolve/resolver_files.h"
#include "protocol/event.h"

namespace cordon {

// What lasts from a container's `create` to its `delete`. It holds no secret's real value.
struct ContainerState {
  static ContainerState load(const std::string& path);
  void save(const std::string& path) const;

  [[nodiscard]] bool has_authority() const { return !secrets.vault.authority.key.empty(); }

  // What is to become of the variables of its first process, and of each that joins.
  [[nodiscard]] Environment environment_from(Environment given) const;

  Container container;
  std::vector<std::string> command;
  std::string folder;
  std::string home;
  std::string rootfs;
  std::string pid_file;
  std::map<std::string, std::string> volumes;  // the source of each bind mount, by its destination
  std::string cgroup;                          // once it is confined
  ResolverSettings resolver;                   // as at its start
  ResolverPaths resolver_paths;                // likewise
  Policy variable_rules;
  std::string seed;
  IssuedSecrets secrets;
};

}  // namespace cordon
