#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "shell.h"

namespace cordon::test {

// The fields of an event that tests look at. `text` is its whole line.
struct Logged {
  std::string decision;
  std::string op;
  std::string target;
  std::string layer;
  std::string rule;
  uint64_t count = 0;
  bool quiet = false;
  std::string text;
};
std::ostream& operator<<(std::ostream& stream, const Logged& event);

inline testing::Matcher<const Logged&> IsEvent(const std::string& decision,
                                               const testing::Matcher<const std::string&>& op,
                                               const testing::Matcher<const std::string&>& target) {
  return testing::AllOf(testing::Field("decision", &Logged::decision, decision),
                        testing::Field("op", &Logged::op, op),
                        testing::Field("target", &Logged::target, target));
}

bool comes_true(const std::function<bool()>& condition,
                std::chrono::seconds patience = std::chrono::seconds(120));

// Gives each test a home of its own on ext4, in the throwaway VM:
//
//   ~/work     the working directory
//   ~/.ssh/id  holds "secret"
//   ~/outside  on PATH, and so readable but not writable under `workspace`; holds `file` and the folder
//   `empty`
//
// `cordon`, `probe` and `bpftool` are on PATH. Ids added to ~/pids are killed afterwards.
class Machine : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] Result sh(const std::string& script, const User& user = kUser) const;
  // The script stops at its first failure, which fails the test. Gives its output.
  std::string must(const std::string& script, const User& user = kUser) const;
  // `cordon run FLAGS -- sh -c SCRIPT`, with its events in ~/events. Cordon's lines on standard error can
  // come between the script's, so a test of those needs --quiet or a file.
  [[nodiscard]] Result confined(const std::string& flags, const std::string& script,
                                const User& user = kUser) const;
  // Expects the script to succeed under `workspace` with no refusal shown. Gives its output.
  std::string works(const std::string& script, const std::string& flags = "") const;
  [[nodiscard]] std::vector<Logged> events(const std::string& file = "events") const;

  // The sum of their counts.
  [[nodiscard]] uint64_t total(const std::string& file = "events") const;

  const std::string home_ =
      "/home/t";  // the same path each time, so that the compiler's last tables fit again
};

// A machine with cordond running.
class Enforcing : public Machine {
 protected:
  void SetUp() override;
  void TearDown() override;

  // A sandbox named `held`, with its events in ~/events, that runs whatever inside() gives it: the file
  // `job`, once for each line in ~/bell.
  void hold(const std::string& flags, const User& user = kUser) const;
  // Gives the script's output and errors.
  [[nodiscard]] std::string inside(const std::string& script) const;
  void stop() const;
};

}  // namespace cordon::test
