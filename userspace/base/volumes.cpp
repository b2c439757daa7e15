#include "base/volumes.h"

#include <set>

#include "base/text.h"

namespace cordon {

std::string with_hosts_mounts(std::string_view containers, std::string_view hosts) {
  enum { kDevice = 2, kRoot, kPoint };
  std::set<std::string> devices;
  for (const std::string& line : split(containers, '\n')) {
    const std::vector<std::string> fields = split(line, ' ');
    const bool is_image = fields.at(kPoint) == "/" && fields.at(kRoot) == "/";
    if (!is_image) devices.insert(fields.at(kDevice));
  }
  std::string text(containers);
  for (const std::string& line : split(hosts, '\n')) {
    if (devices.contains(split(line, ' ').at(kDevice))) text.append(line).push_back('\n');
  }
  return text;
}

}  // namespace cordon
