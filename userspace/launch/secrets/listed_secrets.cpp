#include "launch/secrets/listed_secrets.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "launch/secrets/secret_origins.h"
#include "launch/secrets/secret_spans.h"
#include "policy/model/glob.h"
#include "policy/model/network_rules.h"
#include "policy/model/secret_shapes.h"
#include "policy/resolve/environment.h"
#include "policy/resolve/links.h"

namespace cordon {
namespace {

class ListedSecret {
 public:
  ListedSecret(const Issuing& issuing, const SecretEntry& entry, const Rule& rule)
      : issuing_(issuing), issued_(issuing.issued), entry_(entry), rule_(rule) {}

  bool issue_variable() {
    for (const SecretEntry::Origin& origin : entry_.from) issued_.withheld_variables.insert(origin.variable);
    issued_.withheld_variables.insert({entry_.variable, entry_.aws_key_id, entry_.aws_session_token});
    if (!entry_.git_user.empty()) prefer_https_for_git();
    if (is_removed()) return true;
    const std::optional<FoundSecret> found = find_secret(entry_, issuing_.context);
    if (!found) return false;
    const std::string& text = found->value.text;
    if (!entry_.extract.empty()) {
      const std::vector<SecretSpan> spans = extracted_spans(entry_.extract, text);
      if (spans.empty()) return false;
      issued_.variables[entry_.variable] = with_stand_ins(text, spans);
    } else {
      issued_.variables[entry_.variable] = issue(found->value, "", found->source);
    }
    if (!entry_.git_user.empty()) log_git_in();
    return true;
  }

  bool issue_file() {
    const std::optional<std::string> text = read_secret_file(entry_.file, issuing_.context);
    if (!text) return false;
    if (text->find('\0') != std::string::npos && !entry_.is_whole)
      throw Error("it is UTF-16 or binary", "Save it as UTF-8.");
    std::vector<SecretSpan> spans = {{0, text->size(), std::string(trimmed(*text))}};
    if (!entry_.is_whole)
      spans = entry_.extract.empty() ? recognised_spans(*text) : extracted_spans(entry_.extract, *text);
    if (spans.empty()) return false;
    if (entry_.extract.empty() && holds_secret(without(*text, spans)))
      throw Error("it seems to hold a secret that Cordon cannot pick out",
                  "Say where its secrets are, with extract.");
    const std::string copy =
        issued_.add_file(fmt::format("copy-{}", issued_.masks.size()), with_stand_ins(*text, spans));
    issued_.masks[resolve_unplanted(entry_.file, issuing_.context).value()] = copy;
    return true;
  }

 private:
  // By a guardrail, or by a later source.
  [[nodiscard]] bool is_removed() const {
    const Rule* denial = rule_that_removes(issuing_.policy, entry_.variable, "");
    return denial != nullptr && (denial->kind == RuleKind::kGuardedEnv ||
                                 (denial->source > rule_.source && denial->is_written_by_user()));
  }

  // A user may ask for the real value of what a preset would mask, but keeps only what the variable holds.
  [[nodiscard]] bool is_kept(const SecretValue& real) const {
    return !rule_.is_written_by_user() && real.text == issuing_.context.variable(entry_.variable) &&
           std::ranges::any_of(issuing_.policy.rules, [this](const Rule& rule) {
             return rule.kind == RuleKind::kEnvKeep && rule.is_written_by_user() &&
                    glob_matches(rule.pattern, entry_.variable);
           });
  }

  std::string next_label() { return fmt::format("{} {}", entry_.name(), labels_++); }

  std::string stand_in_for(const std::string& value, const std::string& host) {
    nlohmann::json claims = entry_.claims.empty() ? nlohmann::json() : claims_of(value);
    if (!claims.is_object()) return issuing_.maker.like(value, next_label());
    for (const std::string& name : entry_.claims) {
      if (!claims.contains(name) || !claims[name].is_string()) continue;
      const std::string real = claims[name];
      const std::string stand_in = claims[name] = issuing_.maker.like(real, next_label());
      if (printable(real) == real) issued_.add({entry_.name(), {real}, {stand_in}, entry_.headers, host});
    }
    return issuing_.maker.token_with(std::move(claims), next_label());
  }

  std::string issue(const SecretValue& real, const std::string& host,
                    std::shared_ptr<SecretSource> source = nullptr) {
    const bool is_for_other_host =
        !host.empty() && std::ranges::none_of(entry_.hosts, [&host](const std::string& own) {
          return glob_matches(WebHost::parse(own).name, host);
        });
    // It is hidden, and goes nowhere.
    if (is_for_other_host || printable(real.text) != real.text)
      return issuing_.maker.lasting("", next_label());
    if (real.text.size() < kShortestSecret && rule_.is_written_by_user() && entry_.is_exclusive) {
      throw Error(
          fmt::format(
              "its value has fewer than {} characters, so it cannot be told from ordinary text in an answer",
              kShortestSecret),
          "Use a longer one.");
    }
    SecretValue stand_in{stand_in_for(real.text, host)};
    if (!real.aws_key_id.empty()) stand_in.aws_key_id = issuing_.maker.like(real.aws_key_id, next_label());
    if (!real.aws_session_token.empty())
      stand_in.aws_session_token = issuing_.maker.like(real.aws_session_token, next_label());
    if (is_kept(real)) stand_in = real;
    if (!real.aws_key_id.empty()) give_aws_variables(stand_in);
    issued_.add({entry_.name(), real, stand_in, entry_.headers, host}, std::move(source));
    return stand_in.text;
  }

  void give_aws_variables(const SecretValue& stand_in) {
    issued_.variables[entry_.aws_key_id] = stand_in.aws_key_id;
    if (!stand_in.aws_session_token.empty() && !entry_.aws_session_token.empty())
      issued_.variables[entry_.aws_session_token] = stand_in.aws_session_token;
    // Some clients would look for that profile's file, and pass the variables over.
    issued_.withheld_variables.insert("AWS_PROFILE");
  }

  static std::string without(std::string text, const std::vector<SecretSpan>& spans) {
    for (auto span = spans.rbegin(); span != spans.rend(); ++span)
      text.replace(span->start, span->size, "${X}");
    return text;
  }

  std::string with_stand_ins(std::string text, const std::vector<SecretSpan>& spans) {
    constexpr size_t kMostSecrets = 200;
    if (spans.size() > kMostSecrets) throw Error(fmt::format("it holds more than {} secrets", kMostSecrets));
    std::vector<std::string> stand_ins;
    for (auto span = spans.rbegin(); span != spans.rend(); ++span)
      text.replace(span->start, span->size, stand_ins.emplace_back(issue({span->value}, span->host)));
    // It may be there again, as in a comment.
    for (auto span = spans.rbegin(); const std::string& stand_in : stand_ins) {
      if (const std::string& value = (span++)->value; value.size() >= kShortestSecret)
        text = replace_all(std::move(text), value, stand_in);
    }
    return text;
  }

  void prefer_https_for_git() {
    constexpr uint16_t kSshPort = 22;
    const NetworkRules rules(issuing_.policy);
    for (const std::string& host : entry_.hosts) {
      if (host.find_first_of("*:") != std::string::npos || rules.on_name(host, kSshPort).allows()) continue;
      for (const std::string& by_ssh : {fmt::format("git@{}:", host), fmt::format("ssh://git@{}/", host)})
        issued_.git_settings.emplace_back(fmt::format("url.https://{}/.insteadOf", host), by_ssh);
    }
  }

  void log_git_in() {
    for (const std::string& host : entry_.hosts) {
      const std::string key = fmt::format("credential.https://{}.helper", host);
      // An empty one puts the user's own helpers out of use, which could not work here.
      issued_.git_settings.emplace_back(key, "");
      issued_.git_settings.emplace_back(
          key,
          fmt::format(R"(!f() {{ test "$1" != get || printf '%s=%s\n' username {} password "${}"; }}; f)",
                      entry_.git_user, entry_.variable));
    }
  }

  const Issuing& issuing_;
  IssuedSecrets& issued_;
  const SecretEntry& entry_;
  const Rule& rule_;
  size_t labels_ = 0;
};

void issue_entry(const Issuing& issuing, const SecretEntry& entry, const Rule& rule) try {
  ListedSecret secret(issuing, entry, rule);
  if (entry.file.empty() ? secret.issue_variable() : secret.issue_file()) return;
  if (!entry.file.empty() && may_exist(entry.file) && entry.is_optional)
    issuing.issued.warnings.push_back(
        fmt::format("no secret is found in {}, so it stays denied", entry.file));
  if (entry.is_optional) return;
  if (!entry.file.empty())
    throw Error("the file is missing, or no secret is found in it",
                "Check its path, or pick the secret out with extract.");
  throw Error(
      !entry.from.empty()
          ? "nothing under from gives a value"
          : entry.variable + (entry.extract.empty() ? " is not set" : " holds nothing that extract matches"),
      "Provide it, or write optional = true. A program is not looked for where a sandbox can write.");
} catch (const Error& error) {
  throw rule.error(error.what(), error.hint());
}

}  // namespace

bool issue_variable(const Issuing& issuing, const SecretEntry& entry, const Rule& rule) {
  return ListedSecret(issuing, entry, rule).issue_variable();
}

void issue_listed_secrets(const Issuing& issuing) {
  // The hosts of entries with one name add up, and the last says the rest.
  std::map<std::string, std::pair<SecretEntry, const Rule*>> entries;
  for (const Rule& rule : issuing.policy.rules) {
    if (rule.kind != RuleKind::kCredential) continue;
    SecretEntry entry = SecretEntry::parse(rule.pattern);
    auto& [known, its_rule] = entries[entry.name()];
    entry.hosts.insert(entry.hosts.end(), known.hosts.begin(), known.hosts.end());
    if (entry.from.empty()) entry.from = known.from;
    if (entry.git_user.empty()) entry.git_user = known.git_user;
    known = std::move(entry);
    its_rule = &rule;
  }
  for (const auto& [name, listed] : entries) issue_entry(issuing, listed.first, *listed.second);
}

}  // namespace cordon
