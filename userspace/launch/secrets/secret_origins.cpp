#include "launch/secrets/secret_origins.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <gsl/util>
#include <nlohmann/json.hpp>

#include "base/io.h"
#include "base/text.h"
#include "base/user_files.h"
#include "launch/secrets/login_file.h"
#include "policy/resolve/links.h"

namespace cordon {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kTimeForCommand(80);

std::vector<std::string> unwritten_folders(const Context& context) {
  std::vector<std::string> folders = split(context.variable("PATH"), ':');
  std::erase_if(folders, [&](const std::string& folder) {
    return !folder.starts_with('/') || could_be_written(folder, context);
  });
  return folders;
}

// The text may be a path, a list of paths, an option or a shell's script.
std::optional<std::string> written_path_in(const std::string& text, const Context& context) {
  std::string parted =
      replace_all(replace_all(replace_all(text, "${HOME}", "~"), "$HOME", "~"), "~\"/", "~/");
  std::ranges::replace_if(
      parted, [](char byte) { return std::strchr("\"'`=:;,|&()<\t\n", byte) != nullptr; }, ' ');
  std::vector<std::string> words = split(parted, ' ');
  for (const std::string& whole : split(text, ':')) words.push_back(whole);
  for (const std::string& word : words) {
    std::string path = word.starts_with("~/") ? context.expand(word) : word;
    if (path.starts_with('/') && could_be_written(path, context)) return path;
  }
  return std::nullopt;
}

void refuse_written_files(const std::vector<std::string>& command, const Context& context) {
  for (const std::string& argument : command) {
    if (const auto path = written_path_in(argument, context)) {
      throw Error(fmt::format("its command would run outside the sandbox, and a sandbox can write {}", *path),
                  "Keep the program and its files where no sandbox writes.");
    }
  }
}

std::string read_until(int output, Clock::time_point deadline, const Process& program) {
  std::string text;
  std::array<char, 4096> buffer{};
  while (text.size() <= kMaxSecretFileBytes &&
         wait_for(output, POLLIN, std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()))) {
    const ssize_t size = read(output, buffer.data(), buffer.size());
    if (size <= 0) return text;
    text.append(buffer.data(), size);
  }
  program.kill();
  throw Error(
      fmt::format("its command took over {} seconds, or printed over 1 MiB", kTimeForCommand.count()));
}

// The lines of one profile, as in ~/.aws/credentials.
std::map<std::string, std::string> aws_profile_in(const std::string& text, const std::string& profile) {
  std::map<std::string, std::string> settings;
  bool is_inside = false;
  for (const std::string& whole : split(text, '\n')) {
    const std::string_view line = trimmed(whole);
    if (line.starts_with('[')) is_inside = line == "[" + profile + "]";
    if (const size_t equals = line.find('='); is_inside && equals != std::string_view::npos)
      settings[lower_case(trimmed(line.substr(0, equals)))] = trimmed(line.substr(equals + 1));
  }
  return settings;
}

SecretValue aws_value_in(const std::string& text, const SecretEntry& entry, const Context& context) {
  if (const auto json = nlohmann::json::parse(text, nullptr, false); json.is_object()) {
    return {text_at(json, "/SecretAccessKey"), text_at(json, "/AccessKeyId"), text_at(json, "/SessionToken"),
            seconds_at(text_at(json, "/Expiration"))};
  }
  if (text.find('[') == std::string::npos)
    return {text, context.variable(entry.aws_key_id), context.variable(entry.aws_session_token)};
  const std::string& chosen = context.variable("AWS_PROFILE");
  auto profile = aws_profile_in(text, chosen.empty() ? "default" : chosen);
  return {profile["aws_secret_access_key"], profile["aws_access_key_id"], profile["aws_session_token"]};
}

std::optional<SecretValue> value_from(const SecretEntry::Origin& origin, const SecretEntry& entry,
                                      const Context& context) {
  std::optional<std::string> whole = context.variable(origin.variable);
  if (!origin.file.empty()) whole = read_secret_file(origin.file, context);
  if (!origin.command.empty()) whole = output_of(origin.command, context);
  std::string_view text = whole ? trimmed(*whole) : "";
  if (text.starts_with("\ufeff")) text.remove_prefix(3);
  if (text.find('\0') != std::string_view::npos)
    throw Error("its value is UTF-16 or binary", "Save it as UTF-8.");
  SecretValue value{std::string(text)};
  if (!entry.aws_key_id.empty()) value = aws_value_in(value.text, entry, context);
  if (value.text.empty()) return std::nullopt;
  if (!entry.aws_key_id.empty() && value.aws_key_id.empty())
    throw Error(fmt::format("{} is not set, and signing needs it", entry.aws_key_id), "Set it too.");
  if (const std::string all = value.text + value.aws_key_id + value.aws_session_token;
      entry.extract.empty() && printable(all) != all) {
    throw Error("its value has several lines, or a character that no header can hold",
                "Give the value alone, or pick it out with extract.");
  }
  return value;
}

// It reads again when the value has been rejected, or is about to expire.
class RereadSecret : public SecretSource {
 public:
  RereadSecret(std::function<std::optional<SecretValue>()> read, SecretValue value)
      : read_(std::move(read)), value_(std::move(value)) {}

  Renewal renew(const RenewalRequest& request, const Redeem& /*redeem*/) override {
    constexpr int64_t kMarginSeconds = 120;
    const bool is_due = request.rejected == value_.text ||
                        (value_.expires_s != 0 && value_.expires_s < std::time(nullptr) + kMarginSeconds);
    // The sandbox can have a value rejected at will, and a command may ask the user each time.
    if (is_due && Clock::now() >= next_try_) {
      const auto pause = gsl::finally([this] {
        next_try_ = Clock::now() + pause_;
        pause_ = std::min<Clock::duration>(2 * pause_, std::chrono::minutes(5));
      });
      if (const SecretValue fresh = read_().value_or(value_); fresh != std::exchange(value_, fresh))
        pause_ = kFirstPause;
    }
    return {value_};
  }

 private:
  static constexpr std::chrono::seconds kFirstPause{5};

  std::function<std::optional<SecretValue>()> read_;
  SecretValue value_;
  Clock::time_point next_try_;
  Clock::duration pause_ = kFirstPause;
};

}  // namespace

int64_t seconds_at(const std::string& time) {
  tm fields{};
  const char* rest = strptime(time.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (rest == nullptr) return 0;
  strptime(rest + std::strspn(rest, ".0123456789"), "%z", &fields);
  const int64_t offset = fields.tm_gmtoff;
  return timegm(&fields) - offset;
}

std::optional<std::string> read_secret_file(const std::string& path, const Context& context) {
  if (!may_exist(path)) return std::nullopt;
  std::optional<std::string> text = read_unplanted(path, context, kMaxSecretFileBytes);
  if (text) return text;
  throw Error(
      fmt::format(
          "{} is not a readable file of up to 1 MiB, or lies behind a link that a sandbox could have made",
          path),
      "Give the real path of a plain file.");
}

std::optional<std::string> output_of(std::vector<std::string> command, const Context& context) {
  const std::vector<std::string> folders = unwritten_folders(context);
  std::string& program = command.at(0);
  if (program.starts_with("~/")) program = context.expand(program);
  for (const std::string& folder : folders) {
    if (program.find('/') == std::string::npos && access(join_path(folder, program).c_str(), X_OK) == 0)
      program = join_path(folder, program);
  }
  if (!program.starts_with('/') || access(program.c_str(), X_OK) != 0) return std::nullopt;
  refuse_written_files(command, context);
  Environment variables = context.variables;
  // Such as a PYTHONPATH into the project.
  std::erase_if(variables, [&context](const auto& variable) {
    return variable.first != "HOME" && written_path_in(variable.second, context);
  });
  variables["PATH"] = fmt::format("{}", fmt::join(folders, ":"));
  variables["PWD"] = "/";
  // With SIGCHLD ignored, its status would be thrown away.
  // Otherwise it is left alone, since setting it discards one that is pending.
  struct sigaction callers {};
  sigaction(SIGCHLD, nullptr, &callers);
  const bool is_ignored = callers.sa_handler == SIG_IGN;
  if (is_ignored) std::signal(SIGCHLD, SIG_DFL);
  const auto restore = gsl::finally([is_ignored] {
    if (is_ignored) std::signal(SIGCHLD, SIG_IGN);
  });
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  const Fd output(ends[0]);
  const Process child = spawn({program, command, variables, {-1, Fd(ends[1]).get(), -1}});
  std::string text = read_until(output.get(), Clock::now() + kTimeForCommand, child);
  // What it printed is not shown, since that may be the secret.
  if (const int status = wait_for_exit(child.pid()); status != 0)
    throw Error(fmt::format("{} ended with status {}", program, status),
                "Run that command yourself to see why.");
  return text;
}

std::optional<FoundSecret> find_secret(const SecretEntry& entry, const Context& context) {
  for (const SecretEntry::Origin& origin :
       entry.from.empty() ? std::vector<SecretEntry::Origin>{{entry.variable}} : entry.from) {
    std::optional<SecretValue> value;
    try {
      value = value_from(origin, entry, context);
    } catch (const Error&) {
      // As when gh is not logged in.
      if (!entry.is_optional || origin.command.empty()) throw;
    }
    if (!value) continue;
    if (!origin.variable.empty() || !entry.extract.empty()) return FoundSecret{*value};
    const auto read = [origin, entry, context] { return value_from(origin, entry, context); };
    return FoundSecret{*value, std::make_shared<RereadSecret>(read, *value)};
  }
  return std::nullopt;
}

}  // namespace cordon
