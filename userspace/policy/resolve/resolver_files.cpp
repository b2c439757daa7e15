#include "policy/resolve/resolver_files.h"

#include <fmt/core.h>

#include <charconv>
#include <iterator>
#include <sstream>

#include "base/io.h"
#include "base/symlinks.h"
#include "base/text.h"
#include "base/user_files.h"
#include "policy/model/host_name.h"

namespace cordon {
namespace {

constexpr size_t kMaxServers = 8;
constexpr size_t kMaxSearchDomains = 32;

std::vector<std::string> words_of(const std::string& line) {
  std::istringstream words(line.substr(0, line.find_first_of("#;")));
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace

// Kubernetes has NAMESPACE.svc.CLUSTER as the first search domain, and SERVICE.NAMESPACE.svc.CLUSTER as
// names.
bool ResolverSettings::may_complete(const std::string& typed, const std::string& full) const {
  if (typed.find('.') == std::string::npos) return true;
  const auto without_labels = [](std::string_view name, int count) {
    while (count-- > 0) take_piece(name, '.');
    return name;
  };
  const std::string_view services = search_domains.empty() ? "" : without_labels(search_domains.front(), 1);
  return services.find("svc.") <= 1 && without_labels(full, 2) == services;
}

ResolverPaths find_resolver_files(const std::string& root) {
  return {{kResolvConf, resolve_links(kResolvConf, root)}, {kHostsFile, resolve_links(kHostsFile, root)}};
}

ResolverSettings read_resolver_settings(std::istream&& file) {
  ResolverSettings settings;
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> words = words_of(line);
    if (words.size() < 2) continue;
    if (words[0] == "nameserver" && parse_address(words[1].substr(0, words[1].find('%'))) &&
        settings.servers.size() < kMaxServers) {
      settings.servers.push_back(words[1]);
    }
    for (const std::string_view word : words) {
      constexpr std::string_view kDots = "ndots:";
      if (words[0] == "options" && word.starts_with(kDots))
        std::from_chars(word.begin() + kDots.size(), word.end(), settings.ndots);
    }
    if (words[0] != "search" && words[0] != "domain") continue;
    settings.search_domains.clear();
    for (size_t index = 1; index < words.size() && index <= kMaxSearchDomains; index++) {
      if (auto domain = normal_name(words[index])) settings.search_domains.push_back(std::move(*domain));
    }
  }
  return settings;
}

ResolverSettings resolver_settings_beneath(const std::string& root) {
  constexpr size_t kMostBytes = 64 << 10;
  const Fd file = open_in_root(Fd(open((root + "/").c_str(), O_PATH | O_CLOEXEC)).get(), kResolvConf, O_PATH);
  const auto text =
      file ? read_plain_file(fmt::format("/proc/self/fd/{}", file.get()), kMostBytes) : std::nullopt;
  return read_resolver_settings(std::istringstream(text.value_or("")));
}

std::vector<std::pair<std::string, Address>> read_hosts(std::istream&& file) {
  std::vector<std::pair<std::string, Address>> hosts;
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> words = words_of(line);
    const std::optional<Address> address = words.empty() ? std::nullopt : parse_address(words[0]);
    for (size_t index = 1; address && index < words.size(); index++) {
      if (auto name = normal_name(words[index])) hosts.emplace_back(std::move(*name), *address);
    }
  }
  return hosts;
}

}  // namespace cordon
