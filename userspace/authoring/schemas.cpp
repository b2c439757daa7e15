#include "authoring/schemas.h"

#include "events/event_fields.h"
#include "policy/load/secret_entry.h"
#include "policy/load/toml_reader.h"

namespace cordon {
namespace {

using Schema = nlohmann::ordered_json;

// It throws for a key that has none.
const char* meaning_of(std::string_view key) {
  static const std::map<std::string_view, const char*> kMeanings = {
      {"files.read", "Paths to read, list and execute."},
      {"files.write", "Paths to also create, change, rename and remove."},
      {"files.scratch", "Shared folders, in which the command creates files freely and uses only those."},
      {"files.deny", "Paths with no access."},
      {"files.read_only", "Paths that cannot be written. This grants nothing."},
      {"files.protect", "Names that programs outside the sandbox run or obey."},
      {"files.protect_own", "Protect those names even where the sandbox made them."},
      {"files.protect_except", "Paths at which no name is protected."},
      {"files.protect_hard_links",
       "Let a file with several hard links be changed only if the sandbox made it."},
      {"files.follow_links", "Whether this file's grants follow every symlink."},
      {"files.mkdir", "Folders to make before the command starts. This grants nothing."},
      {"files.list", "Folders that may be listed, with nothing in them granted."},
      {"files.absent", "Paths that look missing where no grant covers them."},
      {"files.secret", "Names with no access, unless the sandbox made the file or git holds it."},
      {"files.screen", "Names that count as secret if a secret is found in the file."},
      {"files.secret_except", "Paths at which no name is secret."},
      {"files.tools", "Make your tools readable, and give them copies of their settings."},
      {"exec.deny", "Programs that may not be run. A copy or an interpreter gets past this."},
      {"unix.connect", "Unix sockets to connect to, by path or as @NAME."},
      {"network.allow", "Hosts to reach, as [tcp://|udp://|icmp://]HOST[:PORT]."},
      {"network.deny", "Hosts that nothing allows."},
      {"network.listen", "Addresses and ports at which other machines are let in."},
      {"network.proxy", "The proxy to go through, as http://HOST:PORT."},
      {"network.no_proxy", "Hosts to reach without the proxy."},
      {"network.socket_proxy", "Hosts to reach through a unix socket, as HOST PATH."},
      {"http.allow", "Requests to allow, as METHODS HOST[:PORT]/PATH."},
      {"http.deny", "Requests that nothing allows."},
      {"http.ask", "Requests that wait for a question's answer."},
      {"http.opaque", "Hosts that are never decrypted."},
      {"http.extra_roots", "Files of certificates for the sandbox's programs to trust as well."},
      {"env.deny", "Variables to remove."},
      {"env.keep", "Variables to keep all the same."},
      {"env.set", "Variables to set, as NAME=value."},
      {"env.deny_secrets", "Remove the variables that look secret."},
      {"limits.memory", "The most memory, as in 4G."},
      {"limits.pids", "The most processes and threads at one time."},
      {"limits.cpus", "How many CPUs' worth of time."},
      {"limits.time", "How long it may run, as in 30m."},
      {"audit.quiet", "Paths whose refusals are recorded but not displayed."},
      {"audit.record", "Operations to report even when they are allowed."},
      {"audit.only", "In a guardrail, an attachment or a container: report, and refuse nothing."},
      {"attach.cgroup", "In an attachment: its cgroup."},
      {"state.agents", "The agents that get a folder of their own: claude, codex or gemini."},
      {"container.namespaces", "In a container's policy: the namespaces whose pods may choose it."},
      {"secrets.env", "The variable that gets the stand-in."},
      {"secrets.file", "In place of env, a file that is shown with stand-ins."},
      {"secrets.hosts", "Where the real value may go."},
      {"secrets.headers", "The headers that may carry it."},
      {"secrets.optional", "Start without it if it has no value."},
      {"secrets.exclusive", "With false, other credentials may go to its hosts too."},
      {"secrets.extract", "A regular expression whose first group is the secret."},
      {"secrets.whole", "All of the file is the secret."},
      {"secrets.claims", "The claims of a JSON Web Token that get stand-ins."},
      {"secrets.git_user", "The user name with which git logs in to the hosts."},
      {"secrets.aws_key_id", "The variable with the id of an AWS key."},
      {"secrets.aws_session_token", "The variable with an AWS session token."}};
  return kMeanings.at(key);
}

Schema of_type(const char* type) { return {{"type", type}}; }
Schema array_of_items(Schema items) { return {{"type", "array"}, {"items", std::move(items)}}; }
Schema defined(const std::string& name) { return {{"$ref", "#/definitions/" + name}}; }
Schema either(Schema one, Schema other) {
  return {{"anyOf", Schema::array({std::move(one), std::move(other)})}};
}

Schema closed_object(Schema properties = Schema::object()) {
  return {{"type", "object"}, {"additionalProperties", false}, {"properties", std::move(properties)}};
}

Schema described(Schema schema, const std::string& meaning) {
  schema["description"] = meaning;
  return schema;
}

Schema document(const char* title, const Schema& top, Schema definitions) {
  Schema whole = {{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", title}};
  whole.update(top);
  whole["definitions"] = std::move(definitions);
  return whole;
}

Schema value_schema(RuleKind kind) {
  if (is_switch(kind)) return of_type("boolean");
  if (is_limit(kind)) return either(of_type("string"), of_type("number"));
  return is_one_text(kind) ? of_type("string")
                           : array_of_items(either(of_type("string"), defined("ReasonedRule")));
}

Schema secret_schema() {
  Schema secret = closed_object();
  for (const auto& [key, form] : SecretEntry::keys()) {
    Schema value = form == SecretEntry::Form::kList
                       ? array_of_items(of_type("string"))
                       : of_type(form == SecretEntry::Form::kText ? "string" : "boolean");
    secret["properties"][key] = described(std::move(value), meaning_of("secrets." + key));
  }
  secret["properties"]["from"] =
      described(either(defined("SecretOrigin"), array_of_items(defined("SecretOrigin"))),
                "Where the real value is. In a list, the first that has one counts.");
  secret["required"] = Schema::array({"hosts"});
  return secret;
}

Schema field_schema(EventField::Type type) {
  using enum EventField::Type;
  if (type == kDecision) return {{"enum", kDecisionNames}};
  if (type == kContainer) return defined("Container");
  if (type == kTexts) return array_of_items(of_type("string"));
  return of_type(type == kNumber ? "integer" : (type == kFlag ? "boolean" : "string"));
}

}  // namespace

Schema policy_schema() {
  Schema properties = {
      {"version", described({{"enum", Schema::array({1})}}, "The version of the format.")},
      {"extends", described(array_of_items(of_type("string")), "The presets or files that this builds on.")},
      {"secrets",
       described(array_of_items(defined("Secret")), "Credentials that the command can use but not read.")}};
  for (size_t kind = 0; kind < kRuleKeys.size(); kind++) {
    const std::string key(kRuleKeys.at(kind));
    const size_t dot = key.find('.');
    if (dot == std::string::npos) continue;
    Schema& section = properties.emplace(key.substr(0, dot), closed_object()).first.value();
    section["properties"][key.substr(dot + 1)] =
        described(value_schema(static_cast<RuleKind>(kind)), meaning_of(key));
  }
  Schema reasoned = closed_object({{"rule", of_type("string")}, {"reason", of_type("string")}});
  reasoned["required"] = Schema::array({"rule", "reason"});
  Schema origin = closed_object({{"env", of_type("string")},
                                 {"file", of_type("string")},
                                 {"command", array_of_items(of_type("string"))}});
  origin["minProperties"] = origin["maxProperties"] = 1;
  return document("Policy", closed_object(std::move(properties)),
                  {{"ReasonedRule", reasoned}, {"SecretOrigin", origin}, {"Secret", secret_schema()}});
}

// Later versions may add fields, so no object is closed.
Schema event_schema() {
  Schema event = of_type("object");
  for (const EventField& field : event_fields()) {
    const std::string key = field.key;
    event["properties"][key] = described(field_schema(field.type), field.meaning);
    if (field.type == EventField::Type::kName)
      event["properties"][key + "_hex"] =
          described(of_type("string"), "The exact bytes, where " + key + " is not UTF-8.");
    if (field.presence == EventField::Presence::kAlways) event["required"].push_back(key);
  }
  Schema container = of_type("object");
  for (const auto& [key, member] : kContainerFields) container["properties"][key] = of_type("string");
  return document("Event", event, {{"Container", container}});
}

}  // namespace cordon
