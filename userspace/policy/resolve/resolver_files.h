#pragma once

#include <iosfwd>
#include <map>
#include <string>
#include <vector>

#include "policy/model/addresses.h"

namespace cordon {

inline constexpr const char* kResolvConf = "/etc/resolv.conf";
inline constexpr const char* kHostsFile = "/etc/hosts";

struct ResolverSettings {
  std::vector<std::string> servers;  // valid addresses, perhaps with a %zone
  std::vector<std::string> search_domains;
  unsigned ndots = 1;  // a name with fewer dots is tried under the search domains first

  // Whether a client that says `typed` may be taken to mean `full`, which adds a search domain.
  [[nodiscard]] bool may_complete(const std::string& typed, const std::string& full) const;
};

// The readings of each of the two files' paths, as resolve_links() gives them.
using ResolverPaths = std::map<std::string, std::vector<std::string>>;
ResolverPaths find_resolver_files(const std::string& root);

// Both skip what the C library would skip.
ResolverSettings read_resolver_settings(std::istream&& file);
// Of the resolv.conf beneath another process's root, which may have put anything there.
ResolverSettings resolver_settings_beneath(const std::string& root);
std::vector<std::pair<std::string, Address>> read_hosts(std::istream&& file);

}  // namespace cordon
