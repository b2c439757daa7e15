// Reads the configuration of Microsoft's mxc, as its bubblewrap backend means it.
#include <fmt/core.h>

#include <algorithm>

#include "base/paths.h"
#include "base/symlinks.h"
#include "base/text.h"
#include "policy/import/translation.h"
#include "policy/model/addresses.h"
#include "policy/model/glob.h"

namespace cordon {
namespace {

constexpr const char* kMxcSystemPaths =
    "/bin /sbin /lib /lib32 /lib64 /libx32 /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec "
    "/usr/share /etc /run/systemd/resolve /run/NetworkManager /run/resolvconf /mnt/wsl/resolv.conf /proc";
constexpr const char* kMxcDevices =
    "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx /dev/pts/ptmx";

// A folder and all that its links lead to.
class Places {
 public:
  explicit Places(const JsonSetting& list) {
    constexpr size_t kMost = 2000;
    if (list.items().size() > kMost)
      throw list.error("has more than 2,000 entries", "Cover many with one folder.");
    for (const JsonSetting& entry : list.items())
      std::ranges::move(resolve_links(plain_absolute_path(entry)), std::back_inserter(paths_));
  }

  [[nodiscard]] bool cover(const std::string& path) const {
    return std::ranges::any_of(resolve_links(path), [this](const std::string& reading) {
      return std::ranges::any_of(
          paths_, [&](const std::string& own) { return path_beneath(reading, own).has_value(); });
    });
  }

 private:
  std::vector<std::string> paths_;
};

class MxcReader {
 public:
  explicit MxcReader(Translation& policy) : policy_(policy) {}

  void read_files(const JsonSetting& files) {
    refuse_unknown_keys(files, "readwritePaths readonlyPaths deniedPaths");
    const Places denied(files["deniedPaths"]);
    const Places writable(files["readwritePaths"]);
    for (const auto& [kind, paths] :
         {std::pair(RuleKind::kRead, kMxcSystemPaths), {RuleKind::kWrite, kMxcDevices}}) {
      // With its ending, one that this machine lacks gets no warning.
      for (const std::string& path : split(paths, ' ')) {
        if (!denied.cover(path)) policy_.add(kind, files, kind == RuleKind::kRead ? path + "/**" : path);
      }
    }
    for (const auto& [key, kind] :
         {std::pair("readwritePaths", RuleKind::kWrite), {"readonlyPaths", RuleKind::kRead}}) {
      for (const JsonSetting& entry : files[key].items()) {
        const std::string path = plain_absolute_path(entry);
        // Here it would lift the denial.
        if (denied.cover(path)) {
          policy_.note(entry, "is left out, since deniedPaths covers it");
          continue;
        }
        policy_.add(kind, entry, escape_glob(path));
        if (kind == RuleKind::kRead && writable.cover(path))
          policy_.add(RuleKind::kReadOnly, entry, escape_glob(path));
      }
    }
    for (const JsonSetting& entry : files["deniedPaths"].items())
      policy_.add(RuleKind::kDeny, entry, escape_glob(plain_absolute_path(entry)));
  }

  void read_process(const JsonSetting& process) {
    refuse_unknown_keys(process, "commandLine cwd env timeout");
    if (process["commandLine"] || process["cwd"])
      policy_.note(process, "names the command or its folder, which you now give to `cordon run`");
    for (const JsonSetting& variable : process["env"].items()) {
      const std::string text = replace_all(replace_all(variable.text(), "\\", "\\\\"), "$", "\\$");
      policy_.add(RuleKind::kEnvSet, variable, replace_all(replace_all(text, "{", "\\{"), " ", "\\ "));
    }
    if (process["timeout"].count() != 0)
      policy_.add(RuleKind::kTime, process["timeout"], fmt::format("{}ms", process["timeout"].count()));
  }

  void read_network(const JsonSetting& network, const JsonSetting& runtime) {
    refuse_unknown_keys(
        network,
        "defaultPolicy enforcementMode allowLocalNetwork allowedHosts blockedHosts proxy egress ingress");
    refuse_unknown_keys(runtime, "networkProxy");
    refuse_unknown_keys(network["ingress"], "default hostLoopback");
    if (network["allowLocalNetwork"].flag() || network["ingress"]["default"].is_set_to("allow", "deny") ||
        network["ingress"]["hostLoopback"].is_set_to("allow", "deny"))
      policy_.note(
          network,
          "opens local ports without naming them: add each to listen, or to allow as localhost:PORT");
    const bool has_proxy = network["proxy"] || runtime["networkProxy"];
    const bool has_host_rules =
        network["defaultPolicy"] || network["allowedHosts"] || network["blockedHosts"];
    const bool has_address_rules =
        network["egress"]["allow"].says_something() || network["egress"]["deny"].says_something();
    if ((network["egress"] && has_host_rules) || (has_proxy && has_address_rules))
      throw network["egress"].error("cannot be used beside lists of hosts or a proxy",
                                    "mxc refuses that too.");
    if (runtime["networkProxy"] && (has_host_rules || network["proxy"]))
      throw runtime["networkProxy"].error("cannot be used beside lists of hosts or another proxy",
                                          "mxc refuses that too.");
    read_proxy(network["proxy"]);
    if (const JsonSetting proxy = runtime["networkProxy"]) {
      policy_.add(RuleKind::kProxy, proxy, replace_all(proxy.text(), "$", "%24"));
      policy_.add(RuleKind::kNetAllow, proxy, "*");
      policy_.note(proxy, "alone decides which hosts are reached");
    }
    read_hosts(network);
    read_egress(network["egress"]);
  }

 private:
  void read_proxy(const JsonSetting& proxy) {
    refuse_unknown_keys(proxy, "localhost url builtinTestServer");
    if (proxy["builtinTestServer"].flag())
      throw no_equal(proxy["builtinTestServer"], "it is mxc's own server",
                     "Remove it, or name a proxy of yours.");
    if (proxy["localhost"])
      policy_.add(RuleKind::kProxy, proxy, "http://127.0.0.1:" + proxy["localhost"].port());
    if (proxy["url"]) policy_.add(RuleKind::kProxy, proxy, replace_all(proxy["url"].text(), "$", "%24"));
  }

  // As a rule has it before a port.
  static std::string host_of(const JsonSetting& entry) {
    const std::string host = entry.text();
    const std::string address = host.substr(0, host.find('/'));
    if (host.find_first_of("*$\\[") != std::string::npos ||
        (host.find_first_of(":/") != std::string::npos && !parse_address(address)))
      throw entry.error(fmt::format("\"{:.200}\" is not a name, an address or a range", host),
                        "Write one with no port.");
    return host.find(':') != std::string::npos ? "[" + host + "]" : host;
  }

  static bool is_address(const JsonSetting& entry) {
    return parse_address(entry.text().substr(0, entry.text().find('/'))).has_value();
  }

  void read_hosts(const JsonSetting& network) {
    bool allows_addresses = network["defaultPolicy"].is_set_to("allow", "block");
    const std::vector<JsonSetting> allowed = network["allowedHosts"].items();
    // Some of mxc's backends then take the list as all that is allowed.
    if (allows_addresses && !allowed.empty())
      policy_.note(network["defaultPolicy"], "is left out, since allowedHosts names hosts");
    allows_addresses &= allowed.empty();
    if (allows_addresses) policy_.add(RuleKind::kNetAllow, network["defaultPolicy"], "*");
    for (const JsonSetting& host : allowed) {
      allows_addresses |= is_address(host);
      policy_.allow_address(host, host_of(host));
    }
    for (const JsonSetting& host : network["blockedHosts"].items()) {
      if (allows_addresses && !is_address(host))
        throw no_equal(host, "a denied name could still be reached by its address",
                       "List its addresses instead.");
      policy_.add(RuleKind::kNetDeny, host, host_of(host));
    }
  }

  // One rule for each protocol and range of ports.
  static std::vector<std::string> rules_for(const std::string& host, const JsonSetting& ports) {
    if (!ports) return {"tcp://" + host, "udp://" + host, "icmp://" + host};
    if (ports.items().empty()) throw ports.error("is empty", "Leave it out to mean every port.");
    std::vector<std::string> rules;
    for (const JsonSetting& entry : ports.items()) {
      refuse_unknown_keys(entry, "protocol port endPort");
      const std::string protocol = entry["protocol"] ? entry["protocol"].text() : "any";
      if (!has_word("tcp udp icmp any", protocol))
        throw entry["protocol"].error("has an unknown value", "Write tcp, udp, icmp or any.");
      std::string range = entry["port"] || entry["endPort"] ? ":" + entry["port"].port() : "";
      if (entry["endPort"]) range += "-" + entry["endPort"].port();
      for (const std::string each : {"tcp", "udp", "icmp"}) {
        if (protocol == each || (protocol == "any" && (each != "icmp" || range.empty())))
          rules.push_back(fmt::format("{}://{}{}", each, host, range));
      }
    }
    return rules;
  }

  void read_rule(const JsonSetting& rule, bool allows) {
    refuse_unknown_keys(rule, "to ports");
    const auto add = [&](const JsonSetting& from, const std::string& host, bool grants) {
      for (std::string& text : rules_for(host, rule["ports"])) {
        if (grants) {
          policy_.allow_address(from, std::move(text));
        } else {
          policy_.add(RuleKind::kNetDeny, from, std::move(text));
        }
      }
    };
    if (!rule["to"]) {
      for (const char* everywhere : {"0.0.0.0/0", "[::/0]"}) add(rule, everywhere, allows);
    } else if (rule["to"].items().empty()) {
      throw rule["to"].error("is empty", "Leave it out to mean every address.");
    }
    for (const JsonSetting& peer : rule["to"].items()) {
      refuse_unknown_keys(peer, "cidr except");
      if (!is_address(peer["cidr"]))
        throw peer["cidr"].error("is not a range of addresses", "Write it as 10.0.0.0/8.");
      add(peer, host_of(peer["cidr"]), allows);
      if (peer["except"].says_something()) policy_.note(peer["except"], "is denied, whatever else allows it");
      for (const JsonSetting& exception : allows ? peer["except"].items() : std::vector<JsonSetting>())
        add(exception, host_of(exception), false);
    }
  }

  void read_egress(const JsonSetting& egress) {
    refuse_unknown_keys(egress, "default allow deny");
    if (egress["default"].is_set_to("allow", "deny"))
      policy_.add(RuleKind::kNetAllow, egress["default"], "*");
    for (const JsonSetting& rule : egress["allow"].items()) read_rule(rule, true);
    for (const JsonSetting& rule : egress["deny"].items()) read_rule(rule, false);
  }

  Translation& policy_;
};

}  // namespace

Translation translate_mxc(std::string_view text, const std::string& name) {
  std::vector<std::string> repeated;
  const JsonSetting config = JsonSetting::parse(text, name, repeated).without_nulls();
  if (!repeated.empty()) throw Error(repeated[0], "Merge them.");
  const std::string version = config["version"].text();
  if (config["version"] && !has_word("0.6. 0.7. 0.8. 0.9.", version.substr(0, 4)))
    throw config["version"].error("is not one that Cordon reads", "It reads 0.6 to 0.9.");
  if (config["containment"] && !has_word("process bubblewrap", config["containment"].text())) {
    throw no_equal(config["containment"], "that backend has another system's files",
                   R"(Write "process" to take the paths as this machine's.)");
  }
  refuse_unknown_keys(
      config,
      "$schema _comment version containerId containment process filesystem network runtimeConfig "
      "lifecycle ui fallback lxc processContainer appContainer seatbelt experimental");
  if (!config["experimental"].keys().empty())
    throw no_equal(config["experimental"], "mxc does not fix its meaning", "Remove it.");
  Translation policy(name);
  for (const char* key :
       {"lifecycle", "ui", "fallback", "lxc", "processContainer", "appContainer", "seatbelt"}) {
    if (config[key]) policy.note(config[key], "is for another backend, and is left out");
  }
  MxcReader reader(policy);
  reader.read_files(config["filesystem"]);
  reader.read_process(config["process"]);
  reader.read_network(config["network"], config["runtimeConfig"]);
  return policy;
}

}  // namespace cordon
