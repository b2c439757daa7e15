// A file from a repository, through the readers of git's formats and the search for secrets.
#include "fuzz.h"
#include "launch/git_index_format.h"
#include "policy/model/secret_shapes.h"
#include "policy/resolve/git_config.h"

namespace cordon {

void fuzz(std::string_view input) {
  const std::vector<GitSetting> settings = parse_git_config(input);
  require(parse_git_config(format_git_config(settings)) == settings,
          "a copy has the same settings, and no others");
  const size_t hash_bytes = hash_in_git_index(input, "a/.env", 20).size();
  require(hash_bytes == 0 || hash_bytes == 20, "a hash is whole");
  if (const auto links = links_in_git_index(input, 20, Entries::kAll)) {
    for (const std::string& name : links->submodules)
      require(!name.starts_with('/') && !name.starts_with("../"), "a submodule is within its working tree");
  }
  const std::string kept = without_secrets(input);
  require(kept.size() <= input.size(), "nothing is added");
  require(holds_secret(input) || without_logins_in_urls(input) == input, "a log-in in a URL is a secret");
}

}  // namespace cordon
