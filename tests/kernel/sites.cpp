#include "sites.h"

#include <fmt/core.h>

#include <fstream>

#include "base/io.h"
#include "base/text.h"

namespace cordon::test {

void Sites::SetUp() {
  Administered::SetUp();
  static const Result started = sh("'" CORDON_TEST_FILES "/sites/start' || ! cat /srv/servers.log", kRoot);
  ASSERT_EQ(started.status, 0) << started;
  std::ofstream("/srv/site.log").flush();
  std::ofstream(home_ + "/outside/helpers") << R"sh(
    get() { curl -sS --path-as-is --max-time 100 "$@"; }
    as_user() { get -H "Authorization: Bearer $TOKEN" "$@"; }
    status() { get -o /dev/null -w '%{http_code} ' "$@"; }
  )sh";
}

Result Sites::visit(const std::string& flags, const std::string& script, const std::string& variables) const {
  std::ofstream(home_ + "/outside/visit") << "exec 2>&1; . ~/outside/helpers\n" << script << "\n";
  return sh(fmt::format(
      "SSL_CERT_FILE=/opt/cordon/ca.crt TOKEN={} {} cordon run --events ~/events {} -- sh ~/outside/visit",
      kToken, variables, flags));
}

std::string Sites::with(const std::string& text) const {
  std::ofstream(home_ + "/policy.toml") << "extends = ['workspace']\n" << text << "\n";
  return "-p ~/policy.toml ";
}

std::vector<std::string> Sites::served(const std::string& part) {
  std::vector<std::string> lines = split(read_file("/srv/site.log"), '\n');
  std::erase_if(lines, [&part](const std::string& line) { return line.find(part) == std::string::npos; });
  return lines;
}

}  // namespace cordon::test
