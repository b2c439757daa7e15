// A pattern and a path, on a line each.
#include <cctype>

#include "base/paths.h"
#include "base/text.h"
#include "tables.h"

namespace cordon {
namespace {

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

void check_escaping(const std::string& path) {
  const std::string glob = escape_glob(path);
  require(!has_wildcard(glob) && unescape_glob(glob) == path, "escaping can be undone");
  std::string spelled;
  for (const GlobToken& token : tokenize_glob(glob)) spelled += static_cast<char>(token.literal);
  require(spelled == path, "an escaped path has only its own bytes as tokens");
  require(covers(glob, path), "an escaped path covers itself");
}

// A folded name has no capitals, and stands for every spelling.
void check_folding(const std::string& glob) {
  const std::vector<GlobToken> plain = tokenize_glob(glob);
  const std::vector<GlobToken> folded = tokenize_glob(fold_glob(glob, false));
  if (!is_ascii(glob)) return;
  require(folded.size() == plain.size(), "folding ASCII keeps the tokens");
  for (size_t index = 0; index < plain.size(); index++) {
    for (int byte = 1; byte < 0x80; byte++) {
      if (std::isupper(byte) != 0) continue;
      const bool in_some_case = plain[index].bytes.test(byte) || plain[index].bytes.test(std::toupper(byte));
      require(folded[index].bytes.test(byte) == in_some_case, "folding changes nothing but case");
    }
  }
}

void check_table(const std::string& pattern, const std::string& path) {
  const Policy policy{{{.kind = RuleKind::kExecDeny, .pattern = pattern}}};
  if (may_explode(policy)) return;
  const Table table = compile(policy, one_mount());
  for (const std::string& each : {path, example_of(pattern)}) {
    const auto denies = [&](bool folds) {
      return (table.state_of({1, each}, folds).access & CORDON_NO_EXEC) != 0;
    };
    require(denies(false) == covers(pattern, each), "covers() agrees with the table");
    // Folding can change how many characters another name has.
    if (is_ascii(each)) require(denies(true) || !denies(false), "ignoring case lifts no denial");
  }
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.find('\0') != std::string_view::npos) return;
  std::string pattern = "/";
  std::string path = "/";
  const std::vector<std::string> globs = split(take(input), '/');
  for (const std::string& name : split(input, '/')) path = join_path(path, name);
  check_escaping(path);
  for (const std::string& glob : globs) {
    if (!unless_refused([&] { return tokenize_glob(glob); })) return;
    check_folding(glob);
    // As the loader leaves it.
    if (glob != kAnyDepth || !pattern.ends_with("/**")) pattern = join_path(pattern, glob);
  }
  if (pattern.ends_with("/**")) pattern = parent_path(pattern);

  const PatternParts parts = split_pattern(pattern);
  require(covers(join_path(escape_glob(parts.literal), parts.rest), path) == covers(pattern, path),
          "a pattern's parts mean what it does");
  require(!covers(pattern, path) || path_beneath(path, parts.literal),
          "a match lies beneath the literal part");
  check_table(pattern, path);
}

}  // namespace cordon
