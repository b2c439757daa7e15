#include "internet.h"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "base/io.h"

namespace cordon::test {

void Internet::SetUp() {
  Enforcing::SetUp();
  static const Result started =
      sh("'" CORDON_TEST_FILES "/internet/start' '" CORDON_SERVERS "' || ! cat /srv/servers.log", kRoot);
  ASSERT_EQ(started.status, 0) << started;
  set_resolv_conf("nameserver 198.51.100.53");
  std::ofstream("/etc/hosts") << "127.0.0.1 localhost\n";
  for (const char* log : {"dns.log", "web.log", "backend.log", "proxy.log", "hits"}) {
    std::ofstream(std::string("/srv/") + log).flush();
  }
}

void Internet::set_resolv_conf(const std::string& text) const {
  std::ofstream("/etc/resolv.conf.new") << text << "\n";
  std::filesystem::rename("/etc/resolv.conf.new", "/etc/resolv.conf");
}

std::string Internet::policy(const std::string& network) const {
  std::ofstream(home_ + "/policy.toml") << "extends = ['workspace']\n[network]\n" << network << "\n";
  return "-p ~/policy.toml";
}

std::string Internet::log_of(const std::string& server) {
  return read_file(fmt::format("/srv/{}.log", server));
}

std::string Internet::sending(const std::string& bytes, const std::string& destination) {
  return fmt::format("printf '{}' | socat -t 60 - TCP:{}\n", bytes, destination);
}

}  // namespace cordon::test
