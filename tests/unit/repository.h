#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "base/spawn.h"
#include "base/text.h"

namespace cordon {

// Gives each test a repository that the real git has made, with one commit of the file `a`.
class WithRepository : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directory(top_);
    must("git init -q -b main; echo a >a; git add a; git commit -qm first");
  }
  void TearDown() override { std::filesystem::remove_all(top_); }

  void must(const std::string& script) const {
    const Captured result = capture({"/bin/sh", "-ec", "cd \"$HOME\"; " + script},
                                    {{"PATH", "/usr/bin:/bin"},
                                     {"HOME", top_},
                                     {"GIT_CONFIG_PARAMETERS", "'user.name=t' 'user.email=t@example.org'"}});
    EXPECT_EQ(result.status, 0) << script << "\n" << result.text;
  }

  const std::string top_ = std::filesystem::canonical(testing::TempDir()) / ("repository-" + random_hex(4));
};

}  // namespace cordon
