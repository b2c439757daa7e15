#include "policy/resolve/resolve.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/paths.h"
#include "base/text.h"
#include "policy/model/glob.h"
#include "policy/model/limits.h"
#include "policy/model/proxy.h"
#include "policy/model/recording.h"
#include "policy/model/request_rules.h"
#include "policy/resolve/github_repository.h"
#include "policy/resolve/links.h"
#include "policy/resolve/secret_rules.h"

namespace cordon {
namespace {

bool is_denial(RuleKind kind) {
  return is_path_denial(kind) || kind == RuleKind::kNetDeny || kind == RuleKind::kEnvDeny ||
         kind == RuleKind::kHttpDeny || kind == RuleKind::kHttpAsk;
}

bool is_glob(RuleKind kind) {
  return is_path_rule(kind) || kind == RuleKind::kEnvDeny || kind == RuleKind::kEnvKeep ||
         kind == RuleKind::kQuiet || kind == RuleKind::kMkdir;
}

// Each of these would otherwise make a rule that silently matches nothing.
void refuse_slips(std::string_view text) {
  if (text.empty()) throw Error("the rule is empty", "Remove it.");
  if (text.size() > kMaxRuleBytes)
    throw Error(fmt::format("it is longer than {} bytes", kMaxRuleBytes), "Shorten it.");
  if (text.find('\0') != std::string_view::npos) throw Error("it holds a NUL character", "Remove that.");
  for (const std::string_view blank : kBlanks) {
    if (text.starts_with(blank) || (text.ends_with(blank) && !text.ends_with("\\ "))) {
      throw Error("it starts or ends with a space",
                  "Remove it. If the name has it, write ./ before or / after.");
    }
  }
  if (text.starts_with('!')) {
    throw Error("rules cannot be negated", R"(List the exception as a grant, or write \! for a plain one.)");
  }
}

// Nothing means that a variable is unset and the grant is void.
std::optional<std::string> expand_variables(const Rule& rule, const Context& context) {
  const std::string& text = rule.text;
  if (std::ranges::none_of(text, [](char byte) { return byte == '\\' || byte == '$' || byte == '{'; }))
    return text;
  std::string expanded;
  for (size_t at = 0; at < text.size(); at++) {
    const char next = text[at + 1];
    if (text[at] == '\\' && next != '\0') {
      expanded += rule.kind == RuleKind::kEnvSet ? std::string(1, next) : text.substr(at, 2);
      at++;
    } else if (text[at] == '$' && next == '{') {
      const size_t end = text.find('}', at);
      if (end == std::string::npos) throw Error("its ${ is never closed", "Write ${NAME}.");
      const std::string name = text.substr(at + 2, end - at - 2);
      if (name.empty() ||
          !std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; })) {
        throw Error("only a variable's name may stand in ${...}", "Write ${NAME}.");
      }
      const std::string value =
          name == kGithubVariable ? own_github_repository(context) : context.variable(name);
      if (value.empty()) {
        if (rule.kind == RuleKind::kProxy || rule.kind == RuleKind::kSocketProxy) {
          throw Error(name + " is not set, so this names no proxy", "Set the variable, or remove the rule.");
        }
        if (is_limit(rule.kind))
          throw Error(name + " is not set, so this limits nothing", "Set the variable, or remove the rule.");
        if (!is_denial(rule.kind)) return std::nullopt;
        throw Error(name + " is not set, so this would deny nothing",
                    "Set the variable, or remove the rule.");
      }
      expanded += is_glob(rule.kind) || is_request_rule(rule.kind) ? escape_glob(value) : value;
      if (expanded.size() > 2 * kMaxRuleBytes) {
        throw Error(fmt::format("with {} filled in, it is longer than {} bytes", name, kMaxRuleBytes),
                    "Shorten it.");
      }
      at = end;
    } else if (text[at] == '$' && (std::isalpha(static_cast<unsigned char>(next)) != 0 || next == '_')) {
      throw Error("variables need braces", R"(Write ${NAME}, or \$ for a plain dollar sign.)");
    } else if (text[at] == '{' && text.find(',', at) < text.find('}', at)) {
      throw Error("{a,b} is not supported", R"(Write one rule for each, or \{ for a plain brace.)");
    } else {
      expanded += text[at];
    }
  }
  return expanded;
}

std::vector<std::string> anchor(const Rule& rule, const std::string& text, const Context& context) {
  if (rule.text.starts_with('~')) {
    if (text != "~" && !text.starts_with("~/")) {
      throw Error("~ stands only for your own home", "Write ~/NAME, or the full path.");
    }
    std::vector<std::string> patterns;
    for (const std::string& home : context.homes) {
      if (patterns.empty() || is_denial(rule.kind)) patterns.push_back(escape_glob(home) + text.substr(1));
    }
    return patterns;
  }
  if (text.starts_with('/')) return {text};
  const bool is_name =
      takes_names(rule.kind) && text != "." && !text.starts_with("./") && !text.starts_with("../");
  return {(is_name ? "/**" : escape_glob(context.folder)) + "/" + text};
}

std::string tidy_wild_part(const std::string& rest) {
  std::vector<std::string> globs;
  for (std::string& glob : split(rest, '/')) {
    if (glob == "..") throw Error(".. cannot follow a wildcard", "Spell the path out.");
    if (glob != "." && (glob != kAnyDepth || globs.empty() || globs.back() != kAnyDepth)) {
      globs.push_back(std::move(glob));
    }
  }
  if (!globs.empty() && globs.back() == kAnyDepth) globs.pop_back();
  std::string tidy;
  for (const std::string& glob : globs) tidy += "/" + glob;
  return tidy;
}

std::string plain_path(std::string_view text, const Context& context) {
  const std::string path = unescape_glob(text);
  return path.starts_with("~/") ? context.expand(path) : absolute_path(context.folder, path);
}

// The gateway is granted the real path, so a link that is put there later leads it nowhere.
std::string socket_proxy_pattern(std::string_view text, const Context& context) {
  const std::string_view host = take_piece(text, ' ');
  if (trimmed(text).empty() || host.find_first_of(":/") != std::string_view::npos)
    throw Error("it needs a host with no port, and a socket's path",
                R"(Write "api.example.com /run/proxy.sock".)");
  const std::optional<std::string> real = resolve_unplanted(plain_path(trimmed(text), context), context);
  if (!real)
    throw Error("its path leads through a link that a sandbox could have made", "Give the real path.");
  return fmt::format("{} {}", host, *real);
}

std::vector<std::string> patterns_of(Rule& rule, const Context& context) {
  refuse_slips(rule.text);
  const std::optional<std::string> text = expand_variables(rule, context);
  if (!text) return {};
  if (rule.reason.size() > kMaxRuleBytes) throw Error("its reason is too long", "Shorten it.");
  if (rule.kind == RuleKind::kEnvSet && (text->find('=') == std::string::npos || text->starts_with('=')))
    throw Error("it sets no variable", "Write NAME=value.");
  if (rule.kind == RuleKind::kExtraRoots) return {plain_path(*text, context)};
  if (rule.kind == RuleKind::kSocketProxy) return {socket_proxy_pattern(*text, context)};
  if (!is_glob(rule.kind)) return {*text};
  const bool may_be_abstract = rule.kind == RuleKind::kUnixConnect || rule.kind == RuleKind::kQuiet;
  const bool is_variable = rule.kind == RuleKind::kEnvDeny || rule.kind == RuleKind::kEnvKeep;
  if (is_variable && text->find('=') != std::string::npos) {
    throw Error("a rule names a variable, and cannot set one", "Write only the name, or list it under set.");
  }
  if (is_variable || (may_be_abstract && rule.text.starts_with('@'))) {
    check_glob(*text);
    return {*text};
  }
  for (std::string_view rest = *text, glob; !(glob = take_piece(rest, '/')).empty();) {
    check_glob(glob);
    if (glob.starts_with(kAnyDepth) && glob != kAnyDepth) {
      throw Error("** must be a whole name", "Write **/*.key for any depth, or *.key for one folder.");
    }
  }

  std::vector<std::string> patterns;
  for (const std::string& anchored : anchor(rule, *text, context)) {
    const PatternParts parts = split_pattern(anchored);
    const std::string rest = tidy_wild_part(parts.rest);
    if (rule.kind == RuleKind::kMkdir && !rest.empty())
      throw Error("a folder cannot be made from a glob", "Spell its name out.");
    for (const std::string& reading : readings_of(rule, parts, context))
      patterns.push_back(join_path(escape_glob(reading), rest));
  }
  return patterns;
}

// A recorded path is watched under every name that a denial would shut.
std::vector<std::string> recorded_patterns_of(Rule& rule, const Context& context) {
  refuse_slips(rule.text);
  const Recording recording = parse_recording(rule.text);
  if (recording.path.empty()) return {rule.text};
  rule.kind = recording.op == CORDON_OP_READ ? RuleKind::kRecordRead : RuleKind::kRecordWrite;
  Rule denial{.kind = RuleKind::kDeny, .text = recording.path};
  return patterns_of(denial, context);
}

// Only the gateway needs to know them.
void hide_login_variables(std::vector<Rule>& resolved, const Rule& proxy) {
  const std::string& text = proxy.text;
  const size_t end = text.find('@') != std::string::npos ? text.rfind('@') : 0;
  // A user's name is no secret, and programs need ${USER}.
  const size_t start = text.find(':', text.find("://") != std::string::npos ? text.find("://") + 1 : 0);
  for (size_t at = text.find("${", start); at < end; at = text.find("${", at + 1)) {
    const std::string name = text.substr(at + 2, text.find('}', at) - at - 2);
    resolved.push_back({RuleKind::kEnvDeny, name, proxy.origin, proxy.source, name});
  }
}

// Whether this path in home is known to lead through no symlink, since its first name does not exist.
bool is_plainly_missing(std::string_view path, const Context& context) {
  const std::string& home = context.real_home;
  if (context.links == nullptr || context.homes.size() != 1 || context.homes[0] != home) return false;
  std::string_view name = take_piece(path, '/');
  if (name != ".config" || context.links->lacks(home, name))
    return !has_wildcard(name) && context.links->lacks(home, name);
  const std::string config = home + "/.config";
  name = take_piece(path, '/');
  return !name.empty() && !has_wildcard(name) && context.links->lacks(config, name) &&
         context.links->read(config).text.empty();
}

}  // namespace

bool resolve_quickly(Rule& rule, const Context& context) {
  const std::string_view text = rule.text;
  if (takes_names(rule.kind) && std::string_view("/~$").find(text[0]) == std::string_view::npos) {
    rule.pattern = "/**/" + rule.text;
    return true;
  }
  if (!is_path_rule(rule.kind) || !text.starts_with("~/") || !is_plainly_missing(text.substr(2), context))
    return false;
  rule.pattern = escape_glob(context.real_home) += text.substr(1);
  return true;
}

std::vector<Rule> resolve_rule(Rule rule, const Context& context) {
  if (rule.kind == RuleKind::kAuditOnly || rule.kind == RuleKind::kCgroup ||
      rule.kind == RuleKind::kNamespace) {
    throw rule.error("this key is for a guardrail, an attachment or a container",
                     "For a run, use --audit. To check such a file, use `cordon check` with "
                     "`--as guardrail`, `--as attachment` or `--as container`.");
  }
  if (rule.kind == RuleKind::kCredential) return resolve_secret(rule, context);
  std::vector<std::string> patterns;
  try {
    patterns =
        rule.kind == RuleKind::kRecord ? recorded_patterns_of(rule, context) : patterns_of(rule, context);
  } catch (const Error& error) {
    throw without_password(rule).error(error.what(), error.hint());
  }
  const RuleKind kind = rule.kind;
  std::vector<Rule> hiding;
  if (kind == RuleKind::kProxy) hide_login_variables(hiding, rule);
  std::vector<Rule> resolved(patterns.size());
  if (!resolved.empty()) resolved[0] = without_password(std::move(rule));
  for (size_t index = 0; index < patterns.size(); index++) {
    Rule& added = resolved[index];
    if (index > 0) added = resolved[0];
    added.pattern = std::move(patterns[index]);
    if (is_network_rule(kind)) parse_destination(added);
    if (is_request_rule(kind)) static_cast<void>(RequestRule(added));
    if (kind == RuleKind::kHttpOpaque || kind == RuleKind::kSocketProxy) WebHost::of(added);
    if (is_limit(kind)) parse_limit(added);
    if (kind == RuleKind::kProxy && added.pattern != kNoProxy) parse_proxy(added);
  }
  std::ranges::move(hiding, std::back_inserter(resolved));
  return resolved;
}

}  // namespace cordon
