#include "policy/model/request_path.h"

#include <algorithm>

#include "base/encodings.h"
#include "base/error.h"
#include "base/text.h"
#include "policy/model/glob.h"

namespace cordon {
namespace {

using Names = std::vector<std::string>;

bool is_ambiguous(const std::string& decoded) {
  const std::string lower = lower_case(decoded);
  const auto has = [&lower](std::string_view part) { return lower.find(part) != std::string::npos; };
  const auto is_dots = [](const std::string& name) {
    const std::string_view start = std::string_view(name).substr(0, name.find(';'));
    return start == "." || start == "..";
  };
  // printable() changes control characters, backslashes and invalid UTF-8.
  return printable(decoded) != decoded || has("\\") || has("%2e") || has("%2f") || has("%5c") ||
         decoded.find('/', decoded.find(';')) != std::string::npos ||
         std::ranges::any_of(split(decoded, '/'), is_dots);
}

bool match(const Names& globs, const Names& names) {
  // reached[n]: the globs so far can use up exactly n names.
  std::vector<bool> reached(names.size() + 1);
  reached[0] = true;
  for (const std::string& glob : globs) {
    std::vector<bool> next(reached.size());
    for (size_t used = 0; used < next.size(); used++) {
      next[used] = glob == kAnyDepth ? reached[used] || (used > 0 && next[used - 1])
                                     : used > 0 && reached[used - 1] && glob_matches(glob, names[used - 1]);
    }
    reached = std::move(next);
  }
  return reached.back();
}

Names folded(Names names) {
  for (std::string& name : names) name = fold_name(name);
  return names;
}

// What an escape stands for is never a wildcard.
std::string decoded_glob(std::string_view glob) {
  std::string decoded;
  for (size_t at = 0; at < glob.size(); at++) {
    const std::optional<std::string> byte =
        glob[at] == '%' ? percent_decoded(glob.substr(at, 3)) : std::nullopt;
    decoded += byte ? escape_glob(*byte) : std::string(1, glob[at]);
    if (byte) at += 2;
  }
  return decoded;
}

}  // namespace

std::optional<RequestPath> RequestPath::parse(std::string_view path) {
  const std::optional<std::string> decoded = percent_decoded(path);
  if (!path.starts_with('/') || path.starts_with("//") ||
      path.find_first_of("# ") != std::string_view::npos || !decoded || is_ambiguous(*decoded))
    return std::nullopt;
  RequestPath read{{split(path, '/'), split(*decoded, '/')}};
  for (std::string& name : read.readings[kSlashInName]) name = percent_decoded(name).value();
  return read;
}

PathPattern::PathPattern(std::string_view glob) : globs_{split(glob, '/'), split(decoded_glob(glob), '/')} {
  for (std::string& name : globs_[RequestPath::kSlashInName]) name = decoded_glob(name);
  for (size_t reading = 0; reading < globs_.size(); reading++) {
    for (const std::string& name : globs_.at(reading)) {
      check_glob(name);
      if (name.find(kAnyDepth) != std::string::npos && name != kAnyDepth)
        throw Error("** must be a whole name", "Write /**/*.json for any depth, or /*.json for one name.");
      if (name == "." || name == "..") throw Error("no request's path holds . or ..", "Spell the path out.");
      folded_globs_.at(reading).push_back(name == kAnyDepth ? name : fold_glob(name, false));
    }
  }
}

bool PathPattern::grants(const RequestPath& path) const {
  return std::ranges::equal(globs_, path.readings, match);
}

bool PathPattern::grants_loosely(const RequestPath& path) const {
  return match(folded_globs_[RequestPath::kSlashParts], folded(path.readings[RequestPath::kSlashParts]));
}

bool PathPattern::catches(const RequestPath& path) const {
  for (size_t reading = 0; reading < globs_.size(); reading++) {
    Names names = folded(path.readings.at(reading));
    if (match(folded_globs_.at(reading), names)) return true;
    if (names.empty() || names.back().find(';') == std::string::npos) continue;
    names.back().resize(names.back().find(';'));
    if (names.back().empty()) names.pop_back();
    if (match(folded_globs_.at(reading), names)) return true;
  }
  return false;
}

bool PathPattern::is_spelled_out() const { return std::ranges::none_of(globs_[0], has_wildcard); }

}  // namespace cordon
