#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon {

// The names in a URL's path, decoded. Some servers take an encoded slash for a part of a name, and others for
// a slash, so there is a reading for each.
struct RequestPath {
  enum Reading { kSlashInName, kSlashParts };
  std::array<std::vector<std::string>, 2> readings;

  // Takes no query. Nothing if servers would disagree about it in any other way.
  static std::optional<RequestPath> parse(std::string_view path);
};

class PathPattern {
 public:
  // Throws for a wrong glob.
  explicit PathPattern(std::string_view glob);

  // In every reading, so that no server takes it for something that was not granted.
  [[nodiscard]] bool grants(const RequestPath& path) const;
  // Decoded, and in any letter case.
  [[nodiscard]] bool grants_loosely(const RequestPath& path) const;
  // In any reading and letter case, and with or without a last ";parameter".
  [[nodiscard]] bool catches(const RequestPath& path) const;
  [[nodiscard]] bool is_spelled_out() const;

 private:
  std::array<std::vector<std::string>, 2> globs_;
  std::array<std::vector<std::string>, 2> folded_globs_;
};

}  // namespace cordon
