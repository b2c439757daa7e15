// The administrator's policies for containers.
#pragma once

#include "policy/load/loader.h"

namespace cordon {

inline constexpr const char* kPolicyAnnotation = "cordon.policy";
// Where cordon-runc keeps each container's certificate authority and stand-ins, and the files that it is
// shown.
inline constexpr const char* kContainerStates = "/run/cordon/containers";
inline constexpr const char* kUsersRunFolders = "/run/user";
inline constexpr const char* kUsersContainerStates = "cordon/containers";  // in each of those
inline constexpr const char* kContainerSecrets = "/run/cordon/secrets";

// Throws unless the name is that of a file in containers.d, which only root can change.
WrittenPolicy read_named_container_policy(const std::string& name);
std::string container_policy_path(const std::string& name);

// These throw for what cannot be enforced on a container.
WrittenPolicy read_container_policy(const std::vector<std::string>& names);
void check_container_rule(const Rule& rule);

// A pod's pause container may only run its program.
WrittenPolicy pause_policy(const std::string& program);

// Throws if the policy is kept for other namespaces' pods.
void require_namespace(const WrittenPolicy& policy, const std::string& pod_namespace);

// `root` is where the container's / is found, or empty before it has one.
Context container_context(const std::string& root, const std::string& home);

// Only a denial follows links, and not so far that the container could make its policy too large to change.
std::vector<std::string> read_containers_links(const Rule& rule, const std::string& path,
                                               const std::string& root);

// For the host, from which a container's secrets are read.
Context hosts_context();

// `mounts` are the container's, through which it must not reach Cordon's own files and the secrets.
Policy resolve_container_policy(const WrittenPolicy& written, const Context& context,
                                const MountTable& mounts);

}  // namespace cordon
