// The part of SandboxSettings that reads srt's six lists of rules about requests.
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "policy/import/foreign_paths.h"
#include "policy/import/sandbox_settings.h"
#include "policy/model/glob.h"

namespace cordon {
namespace {

using Texts = std::vector<std::string>;

constexpr const char* kReads = "GET,HEAD";
constexpr const char* kWrites = "WRITE";

// Each as HOST:PORTS/GLOB.
Texts places_for(const JsonSetting& entry, bool grants) try {
  const std::string text = entry.text();
  std::string host = text.substr(0, text.find('/'));
  const std::string written = replace_all(text.substr(host.size()), " ", "%20");
  if (host.find_first_of("$\\ ") != std::string::npos) throw Error("it starts with no host");
  if (host.find(':') == std::string::npos) host += ":*";
  std::string path = written;
  if (path.ends_with("/**")) path.resize(path.size() - 3);
  if (path.ends_with('/')) path.pop_back();
  if (path.empty()) return {host + "/**"};
  const bool is_exact = grants && path == written && path.find_first_of("*?[]") != std::string::npos;
  Texts places;
  for (const std::string& glob : rules_for_srt_glob(path)) {
    for (const std::string& reading : grants ? Texts{glob} : with_stars_across_slashes(glob)) {
      places.push_back(host + reading + (is_exact || reading.ends_with("/**") ? "" : "/**"));
      // Many servers take /a.json for /a.
      if (!grants && !reading.ends_with('*')) places.push_back(host + reading + ".*/**");
    }
  }
  return places;
} catch (const Error& error) {
  throw entry.error(fmt::format("cannot be a rule about requests: {}", error.what()), error.hint());
}

Texts places_in(const JsonSetting& entry, bool grants) {
  if (entry.is_object() && entry["when"])
    throw entry["when"].error("names a condition, which only a program that embeds srt can judge",
                              "Remove it.");
  const JsonSetting paths = entry.is_object() ? entry["path"] : entry;
  Texts places;
  for (const JsonSetting& path : paths.is_list() ? paths.items() : std::vector{paths})
    std::ranges::move(places_for(path, grants), std::back_inserter(places));
  return places;
}

std::string exceptions_for(const Texts& places) {
  return places.empty() ? "" : fmt::format(" unless={}", fmt::join(places, " unless="));
}

Texts exceptions_of(const JsonSetting& entry) {
  Texts places;
  for (const JsonSetting& exception :
       entry.is_object() ? entry["unless"].items() : std::vector<JsonSetting>())
    std::ranges::move(places_in(exception, true), std::back_inserter(places));
  return places;
}

bool may_share_host(const std::string& one, const std::string& other) {
  const std::string first = lower_case(one.substr(0, one.find(':')));
  const std::string second = lower_case(other.substr(0, other.find(':')));
  return glob_matches(first, second) || glob_matches(second, first);
}

struct RequestGrant {
  JsonSetting entry;
  std::string place;
  bool writes;
  Texts exceptions;
};

}  // namespace

void SandboxSettings::read_request_lists(const JsonSetting& network) {
  std::vector<RequestGrant> grants;
  for (const auto& [key, kind, methods] : {std::tuple("allowRead", RuleKind::kHttpAllow, kReads),
                                           {"allowWrite", RuleKind::kHttpAllow, "*"},
                                           {"askRead", RuleKind::kHttpAsk, "*"},
                                           {"askWrite", RuleKind::kHttpAsk, kWrites},
                                           {"denyRead", RuleKind::kHttpDeny, "*"},
                                           {"denyWrite", RuleKind::kHttpDeny, kWrites}}) {
    for (const JsonSetting& entry : network[key].items()) {
      const bool is_grant = kind == RuleKind::kHttpAllow;
      const Texts exceptions = exceptions_of(entry);
      for (const std::string& place : places_in(entry, is_grant)) {
        const bool writes = std::string_view(methods) == "*";
        if (is_grant) grants.push_back({entry, place, writes, exceptions});
        const size_t slash = place.find('/');
        // srt reads no request to such a host, and lets any protocol through.
        if (is_grant && writes && place.substr(slash) == "/**" && exceptions.empty()) {
          add(RuleKind::kNetAllow, entry, place.substr(0, slash));
          continue;
        }
        add(kind, entry, fmt::format("{} {} loose{}", methods, place, exceptions_for(exceptions)),
            entry.is_object() ? entry["reason"].text() : "");
      }
    }
  }

  // In srt a host with a grant gets only what is granted, even if something else allows all of it.
  const bool has_own_proxy = network["httpProxyPort"] || network["socksProxyPort"];
  const std::vector<JsonSetting> domains = network["allowedDomains"].items();
  for (const RequestGrant& grant : grants) {
    const std::string host = grant.place.substr(0, grant.place.find('/'));
    if (!(has_own_proxy && domains.empty()) &&
        std::ranges::none_of(
            domains, [&host](const JsonSetting& domain) { return may_share_host(domain.text(), host); }))
      continue;
    for (const char* methods : {kReads, kWrites}) {
      Texts granted;
      for (const RequestGrant& other : grants) {
        if (!may_share_host(other.place, host) || (std::string_view(methods) == kWrites && !other.writes))
          continue;
        if (!other.exceptions.empty())
          throw other.entry.error("has exceptions on a host that allowedDomains names too",
                                  "Take it out there.");
        granted.push_back(other.place);
      }
      if (std::ranges::count(granted, host + "/**") != 0) continue;
      const std::string text = fmt::format("{} {}/** loose{}", methods, host, exceptions_for(granted));
      if (std::ranges::count(imported_.rules, text, &Rule::text) == 0)
        add(RuleKind::kHttpAsk, grant.entry, text);
    }
  }
}

}  // namespace cordon
