#include "client/detours.h"

#include "scene.h"

namespace cordon {
namespace {

class Detours : public Scene {
 protected:
  [[nodiscard]] Environment under(const std::string& rules, Environment given = {}) const {
    add_detours(given, load({"workspace", "version=1\n" + rules}), kHome, "/private");
    return given;
  }
};

TEST_F(Detours, LeadWhatCannotBeWrittenIntoThePrivateFolder) {
  EXPECT_EQ(under(""), (Environment{{"HISTFILE", "/private/history"},
                                    {"PIP_CACHE_DIR", "/private/pip-cache"},
                                    {"npm_config_audit", "false"},
                                    {"npm_config_cache", "/private/npm-cache"},
                                    {"npm_config_update_notifier", "false"},
                                    {"npm_config_userconfig", "/private/npmrc"}}));
  EXPECT_EQ(under("", {{"PIP_CACHE_DIR", "/elsewhere"}}).at("PIP_CACHE_DIR"), "/private/pip-cache");
  EXPECT_EQ(under("files.write=['~']").at("HISTFILE"), "/private/history");
}

TEST_F(Detours, LeaveAloneWhatThePolicyGrants) {
  const Environment granted =
      under("files.write=['~/.npm', '~/.cache', '~/.bash_history']\nfiles.read=['~/.npmrc']");
  EXPECT_EQ(granted, (Environment{{"npm_config_audit", "false"}, {"npm_config_update_notifier", "false"}}));
  EXPECT_EQ(under("", {{"npm_config_cache", path("cache")}}).at("npm_config_cache"), path("cache"));
  EXPECT_EQ(under("", {{"HISTFILE", ""}}).at("HISTFILE"), "");
  EXPECT_EQ(under("", {{"npm_config_audit", "true"}}).at("npm_config_audit"), "true");
}

TEST_F(Detours, NeverHideNpmsSettingsWhereItCanReachARegistry) {
  const Environment variables = under("network.allow=['*']");
  EXPECT_FALSE(variables.contains("npm_config_userconfig"));
  EXPECT_FALSE(variables.contains("npm_config_audit"));
}

}  // namespace
}  // namespace cordon
