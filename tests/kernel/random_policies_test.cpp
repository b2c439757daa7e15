// Under random policies, the kernel must do what `cordon why` says. CORDON_SEED picks other policies.
#include <fmt/ranges.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>
#include <random>

#include "base/io.h"
#include "base/paths.h"
#include "base/text.h"
#include "compiler/explain.h"
#include "machine.h"
#include "policy/load/loader.h"

namespace cordon::test {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr int kPolicies = 12;
const Words kFolders = {"a", "b", "a/a", "a/b", "b/a", "b/b", "a/b/a", "."};
const Words kFiles = {"f", "k.pem", ".env"};
const Words kHosts = {"192.0.2.2", "192.0.2.130", "2001:db8::2"};

struct Operation {
  std::string name;
  std::string first;
  std::string second = "-";
};

class RandomPolicies : public Enforcing {
 protected:
  size_t below(size_t limit) { return random_() % limit; }
  const std::string& pick(const Words& words) { return words[below(words.size())]; }

  std::string random_path() {
    Words names;
    for (size_t count = below(4); count > 0; count--)
      names.push_back(pick({"a", "a", "b", "b", "*", "**", "[a-c]"}));
    if (names.empty() || below(2) == 0)
      names.push_back(pick({"f", "k.pem", "*.pem", ".env", "?", "s", "a", "."}));
    if (names.back() == "." && names.size() > 1) names.pop_back();
    return fmt::format("{}", fmt::join(names, "/"));
  }

  std::string random_address() {
    return pick({"", "udp://"}) +
           pick({"192.0.2.2", "192.0.2.0/25", "192.0.2.0/24", "[2001:db8::/64]", "*"}) +
           pick({"", ":80", ":81-90"});
  }

  std::string random_source() {
    std::string text = "extends = ['base']\n";
    for (const std::string key :
         {"files.read", "files.write", "files.scratch", "files.deny", "files.read_only", "files.protect",
          "exec.deny", "unix.connect", "network.allow", "network.deny"}) {
      Words rules(below(key == "files.write" || key == "files.read" ? 4 : 3));
      for (std::string& rule : rules) {
        rule = fmt::format("'{}'", key.starts_with("network") ? random_address() : "./" + random_path());
      }
      // Otherwise too little would be writable for renames to be tried.
      if (key == "files.write" && below(3) == 0) rules.emplace_back("'.'");
      // So many folders with globs make the hooks match those in a round of their own.
      for (size_t folders = key == "files.deny" && below(3) == 0 ? 40 : 0; folders > 0; folders--)
        rules.push_back(fmt::format("'/other{}/x*'", folders));
      text += fmt::format("{} = [{}]\n", key, fmt::join(rules, ", "));
    }
    return text;
  }

  void plant_tree() {
    sockets_.clear();
    for (const std::string& folder : kFolders) {
      fs::create_directories(path(folder));
      for (const std::string& file : kFiles)
        open_file(path(join_path(folder, file)), O_CREAT, AT_FDCWD, 0755);
      sockaddr_un address{.sun_family = AF_UNIX};
      path(folder + "/s").copy(address.sun_path, sizeof(address.sun_path) - 1);
      sockets_.emplace_back(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
      ASSERT_EQ(bind(sockets_.back().get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
    }
    for (const auto& entry : fs::recursive_directory_iterator(path("."))) {
      ASSERT_EQ(chown(entry.path().c_str(), kUser.uid, kUser.uid), 0);
    }
  }

  // Those that change the tree come last, and no two of them touch one name.
  std::vector<Operation> operations() {
    std::vector<Operation> all;
    for (const std::string& folder : kFolders) {
      for (const std::string& file : kFiles) {
        for (const char* name : {"read", "write", "exec", "chmod"})
          all.push_back({name, join_path(folder, file)});
      }
      all.insert(
          all.end(),
          {{"read", folder}, {"unix", folder + "/s"}, {"create", folder + "/" + pick({"n", "n.pem"})}});
    }
    for (const std::string& host : kHosts) {
      for (const char* port : {"80", "85", "443"})
        all.insert(all.end(), {{"tcp", host, port}, {"udp", host, port}});
    }
    for (const std::string& folder : kFolders) {
      all.insert(all.end(), {{"remove", folder + "/f"},
                             {pick({"rename", "link"}), folder + "/k.pem",
                              fmt::format("{}/m{}", pick(kFolders), all.size())}});
    }
    all.push_back({"rename", pick({"a", "a/b", "a/a"}), pick({"c", "b/c"})});
    return all;
  }

  [[nodiscard]] std::string path(const std::string& name) const {
    std::string whole = fs::path(home_ + "/work/" + name).lexically_normal();
    return whole.ends_with('/') ? whole.substr(0, whole.size() - 1) : whole;
  }

  [[nodiscard]] std::pair<Question, std::string> question_of(const Operation& operation) const {
    if (operation.name == "tcp" || operation.name == "udp") {
      const bool is_ipv6 = operation.first.find(':') != std::string::npos;
      return {Question::kConnect, fmt::format(fmt::runtime(is_ipv6 ? "{}://[{}]:{}" : "{}://{}:{}"),
                                              operation.name, operation.first, operation.second)};
    }
    const std::map<std::string, Question> others = {
        {"read", Question::kRead}, {"exec", Question::kExec}, {"unix", Question::kUnix}};
    return {others.contains(operation.name) ? others.at(operation.name) : Question::kWrite,
            path(operation.first)};
  }

  void expect_no_widening(const Explainer& why, const Operation& move) const {
    const auto allowed = [&](Question question, const std::string& name) {
      return why.ask(question, path(name)).allowed;
    };
    Words moved = {""};
    if (!move.first.ends_with("k.pem"))
      moved = {"/f", "/k.pem", "/.env", "/a/f", "/a/k.pem", "/b/f", "/b/a/.env"};
    for (const std::string& rest : moved) {
      for (const Question question : {Question::kRead, Question::kWrite, Question::kExec}) {
        EXPECT_TRUE(allowed(question, move.first + rest) || !allowed(question, move.second + rest) ||
                    // A new name in a scratch folder can be written, but what arrives there is still not own.
                    why.ask(question, path(move.second + rest)).rule->kind == RuleKind::kScratch)
            << move.name << " " << move.first << rest << " " << move.second;
      }
    }
  }

  void compare_once() {
    must("rm -rf * .env", kRoot);
    plant_tree();
    const Words sources = {random_source(), random_source()};
    SCOPED_TRACE(sources[0] + "then\n" + sources[1]);
    const Words files = {home_ + "/1.toml", home_ + "/2.toml"};
    for (const size_t index : {0, 1}) put(files[index], sources[index]);
    const Policy policy = load_policy({files, {}}, {.folder = path("."), .homes = {home_}});
    const Explainer why(policy, MountTable::of_this_process());

    const std::vector<Operation> all = operations();
    std::string lines;
    std::vector<bool> said;
    for (const Operation& operation : all) {
      lines += fmt::format("{} {} {}\n", operation.name, operation.first, operation.second);
      const auto [question, target] = question_of(operation);
      said.push_back(why.ask(question, target).allowed);
    }
    // The command itself is too slow to ask each time. It is the same Explainer.
    const size_t sample = 4 * below(kFiles.size()) + below(3);
    EXPECT_EQ(sh(fmt::format("cordon why -p ~/1.toml -p ~/2.toml {} {}", all[sample].name, all[sample].first))
                  .status,
              said[sample] ? 0 : 1);

    put(home_ + "/batch", lines);
    const Result result =
        sh("cordon run --quiet -p ~/1.toml -p ~/2.toml --read /opt/cordon probe batch <~/batch");
    const Words errors = split(result.out, '\n');
    ASSERT_EQ(errors.size(), all.size()) << result;
    for (size_t index = 0; index < all.size(); index++) {
      const Operation& operation = all[index];
      const int error = std::stoi(errors[index]);
      outcomes_[operation.name].at(error == 0 ? 1 : 0)++;
      if (operation.name == "rename" || operation.name == "link") {
        if (error == 0) expect_no_widening(why, operation);
        EXPECT_TRUE(said[index] || error != 0) << operation.name << " " << operation.first;
      } else if (operation.name == "tcp" && error == ECONNREFUSED) {
        EXPECT_TRUE(said[index]) << operation.first << " " << operation.second;
      } else {
        EXPECT_EQ(error, said[index] ? 0 : EACCES)
            << operation.name << " " << operation.first << " " << operation.second;
      }
    }
  }

  static void put(const std::string& file, const std::string& text) {
    write_all(open_file(file, O_WRONLY | O_CREAT | O_TRUNC).get(), text, file);
  }

  std::mt19937 random_;
  std::vector<Fd> sockets_;
  std::map<std::string, std::array<int, 2>> outcomes_;  // how often each operation was refused and allowed
};

TEST_F(RandomPolicies, TheKernelDoesWhatWhySays) {
  const char* seed = std::getenv("CORDON_SEED");
  random_.seed(seed != nullptr ? std::stoul(seed) : 1);
  for (int round = 0; round < kPolicies && !HasFailure(); round++) compare_once();
  for (const auto& [name, counts] : outcomes_) {
    fmt::print("{}: {} refused, {} allowed\n", name, counts[0], counts[1]);
    EXPECT_THAT(counts, testing::Each(testing::Gt(0))) << name;
  }
}

}  // namespace
}  // namespace cordon::test
