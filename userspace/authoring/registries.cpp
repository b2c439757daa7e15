#include "authoring/registries.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/spawn.h"
#include "base/symlinks.h"
#include "base/text.h"
#include "policy/import/imported.h"
#include "policy/model/addresses.h"

namespace cordon {
namespace {

// In home, or above it, everything would count as the project's.
bool is_in_project(const std::string& path, const Context& context) {
  if (path_beneath(resolve_links(context.homes.front()).back(), context.folder)) return false;
  return !path.starts_with('/') || std::ranges::any_of(resolve_links(path), [&](const std::string& reading) {
    return path_beneath(reading, context.folder).has_value();
  });
}

std::string variable(const Context& context, const std::string& name, const std::string& otherwise = "") {
  const auto found = context.variables.find(name);
  return found != context.variables.end() && !found->second.empty() ? found->second : otherwise;
}

void add_all(std::vector<PackageRegistry>& found, const std::string& urls, const std::string& setting,
             const std::string& source) {
  std::string plain = urls;
  std::ranges::replace_if(
      plain, [](char byte) { return std::string_view("\t\r\"',[]").find(byte) != std::string_view::npos; },
      ' ');
  for (const std::string& word : split(plain, ' ')) {
    // uv takes NAME=URL.
    const size_t start = word.find("http");
    if (const auto registry =
            start != std::string::npos ? registry_at(word.substr(start), setting, source) : std::nullopt)
      found.push_back(*registry);
  }
}

}  // namespace

std::optional<PackageRegistry> registry_at(const std::string& url, std::string setting, std::string source) {
  if (!url.starts_with("http://") && !url.starts_with("https://")) return std::nullopt;
  const size_t start = url.find("://") + 3;
  const size_t end = std::min(url.find_first_of("/?#", start), url.size());
  std::string authority = url.substr(start, end - start);
  authority.erase(0, authority.rfind('@') + 1);
  const bool has_port = authority.find(':', authority.rfind(']') + 1) != std::string::npos;
  const std::string host = authority + (has_port ? "" : (url.starts_with("https") ? ":443" : ":80"));
  try {
    parse_target(host);
  } catch (const Error&) {
    return std::nullopt;
  }
  return PackageRegistry{std::move(setting), std::move(source), host};
}

std::vector<PackageRegistry> npm_registries(const Context& context) {
  std::vector<std::string> folders = split(variable(context, "PATH"), ':');
  std::erase_if(folders, [&context](const std::string& folder) {
    return !folder.starts_with('/') || is_in_project(folder, context);
  });
  const auto folder = std::ranges::find_if(
      folders, [](const std::string& each) { return access(join_path(each, "npm").c_str(), X_OK) == 0; });
  if (folder == folders.end()) return {};
  Environment variables = context.variables;
  variables["PATH"] = fmt::format("{}", fmt::join(folders, ":"));
  // `npm run` puts the project's own settings in the environment.
  if (variables.contains("npm_config_local_prefix"))
    std::erase_if(variables, [](const auto& entry) { return entry.first.starts_with("npm_"); });
  const Captured listed =
      capture({join_path(*folder, "npm"), "config", "list", "--json", "--logs-max=0", "--no-update-notifier"},
              variables, Errors::kDiscard);
  const auto settings = nlohmann::json::parse(listed.text, nullptr, false);
  std::vector<PackageRegistry> found;
  if (listed.status != 0 || !settings.is_object()) return found;
  for (const auto& [key, value] : settings.items()) {
    if (!value.is_string() || (key != "registry" && !(key.starts_with('@') && key.ends_with(":registry"))))
      continue;
    if (const auto registry = registry_at(value.get<std::string>(), key, "npm config"))
      found.push_back(*registry);
  }
  return found;
}

std::vector<PackageRegistry> indexes_in(const std::string& text, const std::string& source) {
  std::vector<PackageRegistry> found;
  std::string key;
  for (const std::string& line : split(text, '\n')) {
    const size_t start = line.find_first_not_of(" \t\r");
    if (start == std::string::npos || line[start] == '#' || line[start] == ';') continue;
    const size_t end = line.find_first_of("=:");
    // A list of addresses may go on over indented lines.
    const bool goes_on = start > 0 && (end == std::string::npos || line.substr(end, 3) == "://");
    if (!goes_on) key = replace_all(replace_all(line.substr(start, end - start), " ", ""), "_", "-");
    if (key != "index-url" && key != "extra-index-url" && key != "url") continue;
    add_all(found,
            line.substr(0, line.find(" #"))
                .substr(goes_on || end == std::string::npos ? 0 : std::min(end, line.find(" #"))),
            key, source);
  }
  return found;
}

std::vector<PackageRegistry> python_registries(const Context& context) {
  std::vector<PackageRegistry> found;
  for (const char* name : {"PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"})
    add_all(found, variable(context, name), "index-url", name);
  for (const char* name : {"PIP_EXTRA_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL"})
    add_all(found, variable(context, name), "extra-index-url", name);
  const std::string& home = context.homes.front();
  const std::string config = variable(context, "XDG_CONFIG_HOME", join_path(home, ".config"));
  for (const std::string& file :
       {variable(context, "PIP_CONFIG_FILE"), join_path(config, "pip/pip.conf"),
        join_path(home, ".pip/pip.conf"), join_path(config, "uv/uv.toml"), std::string("/etc/pip.conf"),
        std::string("/etc/xdg/pip/pip.conf"), std::string("/etc/uv/uv.toml")}) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(file, ignored) || is_in_project(file, context)) continue;
    std::ranges::move(indexes_in(read_settings_file(file), file), std::back_inserter(found));
  }
  if (std::ranges::count(found, "index-url", &PackageRegistry::setting) == 0)
    add_all(found, "https://pypi.org/simple https://files.pythonhosted.org", "index-url", "pip's default");
  return found;
}

}  // namespace cordon
