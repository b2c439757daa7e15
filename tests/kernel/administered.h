#pragma once

#include "daemon_fixture.h"
#include "internet.h"

namespace cordon::test {

// A machine whose /etc/cordon and cgroup /team are emptied after each test.
class Administered : public Internet {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Writes a file beneath /etc/cordon.
  void put(const std::string& name, const std::string& text) const;
  void guard(const std::string& name, const std::string& text) const;
  // `cordon attach` to /team, with a policy of this text.
  void attach(const std::string& text, const std::string& flags = "--name team") const;
  // Runs the script in a cgroup, and gives its output and errors.
  [[nodiscard]] std::string in_team(const std::string& script, const User& user = kUser,
                                    const std::string& cgroup = "team") const;
  // `cordon log --json`, from this test's start.
  [[nodiscard]] std::vector<Logged> logged(const std::string& filters, const User& user = kRoot) const;
  void restart_daemon(const std::string& meanwhile = "") const;

  std::string started_;
};

inline testing::Matcher<const Logged&> OfLayer(const std::string& layer) {
  return testing::Field("layer", &Logged::layer, layer);
}

}  // namespace cordon::test
