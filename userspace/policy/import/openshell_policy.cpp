// Reads a policy of NVIDIA's OpenShell, but for its endpoints.
#include "base/paths.h"
#include "base/text.h"
#include "policy/import/openshell_endpoints.h"
#include "policy/import/yaml_settings.h"
#include "policy/model/glob.h"

namespace cordon {
namespace {

bool holds_others_files(const std::string& path) {
  return std::ranges::any_of(
      split("/tmp /var/tmp /var/log /var/lib /dev/shm /run/user /home /root /mnt /media /srv", ' '),
      [&path](const std::string& folder) { return path_beneath(folder, path).has_value(); });
}

bool is_systems(const std::string& path) {
  return has_word("bin boot etc lib lib32 lib64 libx32 opt proc root run sbin snap sys usr var",
                  split(path, '/').at(0));
}

void read_openshell_files(Translation& policy, const JsonSetting& files) {
  refuse_unknown_keys(files, "include_workdir read_only read_write");
  // OpenShell adds these to every policy.
  for (const char* path : {"/usr", "/lib", "/etc", "/proc", "/dev/urandom"})
    policy.add(RuleKind::kRead, files, path);
  if (files["include_workdir"].flag()) policy.add_working_folder(files["include_workdir"]);
  for (const auto& [key, kind] :
       {std::pair("read_only", RuleKind::kRead), {"read_write", RuleKind::kWrite}}) {
    for (const JsonSetting& entry : files[key].items()) {
      const std::string path = plain_absolute_path(entry);
      if (holds_others_files(path) || (kind == RuleKind::kWrite && is_systems(path))) {
        policy.note(entry,
                    "is left out: " + path + " was the container's own, and here it holds others' files");
      } else {
        policy.add(kind, entry, escape_glob(path));
      }
    }
  }
}

// False if no program may use its endpoints.
bool check_binaries(Translation& policy, const JsonSetting& binaries, bool for_any_program) {
  const std::vector<JsonSetting> programs = binaries.items();
  for (const JsonSetting& program : programs) {
    refuse_unknown_keys(program, "path harness");
    if (program["path"].text() == "/**") return true;
  }
  if (!programs.empty() && !for_any_program) {
    throw no_equal(binaries, "a rule holds for every program in the sandbox",
                   "Add --any-program to let all of them reach these endpoints.");
  }
  policy.note(binaries, programs.empty() ? "is empty, so its endpoints are left out"
                                         : "is left out: every program may reach its endpoints");
  return !programs.empty();
}

}  // namespace

Translation translate_openshell(std::string_view text, const std::string& name, bool for_any_program) {
  const JsonSetting document = parse_yaml_settings(text, name);
  refuse_unknown_keys(document,
                      "version filesystem_policy landlock process network_policies network_middlewares");
  if (document["version"].count() != 1) throw document["version"].error("must be 1", "Write version: 1.");
  if (!document["network_middlewares"].keys().empty())
    throw no_equal(document["network_middlewares"], "no program of yours can filter requests", "Remove it.");
  refuse_unknown_keys(document["landlock"], "compatibility");
  refuse_unknown_keys(document["process"], "run_as_user run_as_group");

  Translation policy(name);
  for (const char* variable : {"PATH", "HOME", "TERM", "LANG"})
    policy.add(RuleKind::kEnvKeep, document, variable);
  if (document["process"])
    policy.note(document["process"], "is left out: the command runs as you, with no privileges");
  read_openshell_files(policy, document["filesystem_policy"]);
  std::vector<JsonSetting> endpoints;
  for (const std::string& key : document["network_policies"].keys()) {
    const JsonSetting entry = document["network_policies"][key];
    refuse_unknown_keys(entry, "name endpoints binaries");
    if (check_binaries(policy, entry["binaries"], for_any_program))
      std::ranges::move(entry["endpoints"].items(), std::back_inserter(endpoints));
  }
  add_openshell_endpoints(policy, endpoints);
  return policy;
}

}  // namespace cordon
