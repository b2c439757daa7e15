#include "launch/secrets/login_file.h"

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <thread>

#include "base/io.h"
#include "base/text.h"
#include "base/user_files.h"
#include "launch/secrets/secret_origins.h"
#include "protocol/event.h"

namespace cordon {
namespace {

using namespace std::chrono_literals;
using Pointer = nlohmann::json::json_pointer;

// Clients refresh five minutes early, and must then be given more than that.
constexpr int64_t kFreshSeconds = 6L * 60;

// Keeps other runs, and the agent's own program outside, from spending the same refresh token.
class LoginLock {
 public:
  LoginLock(const std::string& folder, const LoginFormat& format) {
    take(folder_ = open_file(folder, O_RDONLY | O_DIRECTORY));
    if (format.lock_file != nullptr)
      take(file_ = open_file(join_path(folder, format.lock_file), O_RDWR | O_CREAT | O_NOFOLLOW, AT_FDCWD,
                             S_IRUSR | S_IWUSR));
    if (format.lock_folder != nullptr) make(join_path(folder, format.lock_folder));
  }
  LoginLock(const LoginLock&) = delete;
  LoginLock& operator=(const LoginLock&) = delete;
  ~LoginLock() {
    if (!made_.empty()) rmdir(made_.c_str());
  }

 private:
  void pause() const {
    if (std::chrono::steady_clock::now() > deadline_) throw Error("another program keeps the log-in locked");
    std::this_thread::sleep_for(20ms);
  }

  void take(const Fd& file) const {
    while (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) pause();
  }

  // Its holder touches it every few seconds, so an old one has been left behind.
  void make(const std::string& path) {
    constexpr time_t kStaleSeconds = 60;
    while (mkdir(path.c_str(), S_IRWXU) != 0) {
      if (errno != EEXIST) throw system_error("make", path);
      if (struct stat status{};
          lstat(path.c_str(), &status) == 0 && status.st_mtime < std::time(nullptr) - kStaleSeconds)
        rmdir(path.c_str());
      pause();
    }
    made_ = path;
  }

  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + 70s;
  Fd folder_;
  Fd file_;
  std::string made_;
};

int64_t number_at(const nlohmann::json& json, const char* pointer) {
  const bool is_there =
      pointer != nullptr && json.contains(Pointer(pointer)) && json[Pointer(pointer)].is_number();
  return is_there ? json[Pointer(pointer)].get<int64_t>() : 0;
}

}  // namespace

std::string text_at(const nlohmann::json& json, const char* pointer) {
  const bool is_there =
      pointer != nullptr && json.contains(Pointer(pointer)) && json[Pointer(pointer)].is_string();
  return is_there ? json[Pointer(pointer)].get<std::string>() : "";
}

nlohmann::json LoginFile::read() const {
  // Its program may write it in place, and be in the middle of that.
  constexpr int kTries = 5;
  for (int tries = 1; may_exist(path_); tries++) {
    const std::string text = read_without_links(path_, kMaxSecretFileBytes).value_or("");
    if (auto login = nlohmann::json::parse(text, nullptr, false); login.is_object()) return login;
    if (tries == kTries && trimmed(text).empty()) break;
    if (tries == kTries) throw Error(path_ + " is not a JSON object", "Log in again outside the sandbox.");
    std::this_thread::sleep_for(20ms);
  }
  return {};
}

Renewal LoginFile::current(const nlohmann::json& login) const {
  Renewal renewal{format_.access == nullptr ? unstored_ : SecretValue{text_at(login, format_.access)}};
  SecretValue& real = renewal.real;
  if (printable(real.text) != real.text) throw Error(path_ + " holds a token that no header can");
  if (format_.access != nullptr)
    real.expires_s = format_.expiry_ms != nullptr ? number_at(login, format_.expiry_ms) / 1000
                                                  : number_at(claims_of(real.text), "/exp");
  renewal.scope = text_at(login, format_.scope);
  if (format_.scope == nullptr || !login.contains(Pointer(format_.scope)) || !renewal.scope.empty())
    return renewal;
  for (const nlohmann::json& scope : login[Pointer(format_.scope)]) {
    if (scope.is_string()) renewal.scope += (renewal.scope.empty() ? "" : " ") + scope.get<std::string>();
  }
  return renewal;
}

std::map<std::string, std::string> LoginFile::grant_in(const nlohmann::json& login) const {
  std::map<std::string, std::string> grant = {{"refresh_token", text_at(login, format_.refresh)}};
  // Google's files have these.
  for (const std::string name : {"client_id", "client_secret", "private_key", "client_email"})
    grant[name] = text_at(login, ("/" + name).c_str());
  std::erase_if(grant, [](const auto& entry) { return entry.second.empty(); });
  if (!grant.contains("refresh_token") && !grant.contains("private_key"))
    throw Error("you are logged out outside the sandbox");
  return grant;
}

void LoginFile::store(const nlohmann::json& answer, const std::string& spent) {
  const std::string access = text_at(answer, "/access_token");
  if (access.empty()) throw Error("the vendor's answer has no token");
  const int64_t lifetime = std::clamp<int64_t>(number_at(answer, "/expires_in"), 0, INT32_MAX);
  const int64_t expires = lifetime != 0 ? std::time(nullptr) + lifetime : 0;
  if (format_.access == nullptr) {
    unstored_ = {.text = access, .expires_s = expires};
    return;
  }
  // The user may have logged in or out meanwhile, or the program may have saved something else there.
  nlohmann::json login = read();
  if (text_at(login, format_.refresh) != spent) return;
  login[Pointer(format_.access)] = access;
  for (const auto& [place, name] :
       {std::pair(format_.refresh, "/refresh_token"), {format_.id, "/id_token"}}) {
    if (const std::string token = text_at(answer, name); place != nullptr && !token.empty())
      login[Pointer(place)] = token;
  }
  if (format_.expiry_ms != nullptr && expires != 0) login[Pointer(format_.expiry_ms)] = expires * 1000;
  if (format_.refreshed_at != nullptr) login[Pointer(format_.refreshed_at)] = format_time(now_us());
  replace_file(path_, login.dump(2) + "\n", S_IRUSR | S_IWUSR, true);
}

Renewal LoginFile::renew(const RenewalRequest& request, const Redeem& redeem) {
  if (!request.refreshes) {
    Renewal renewal = current(read());
    if (renewal.real.text.empty() && format_.access != nullptr)
      throw Error("you are logged out outside the sandbox");
    return renewal;
  }
  const LoginLock lock(parent_path(path_), format_);
  const nlohmann::json login = read();
  Renewal renewal = current(login);
  // Someone else has refreshed it since the client last looked.
  if (renewal.real.text != request.rejected && renewal.real.expires_s > std::time(nullptr) + kFreshSeconds)
    return renewal;
  // Or the new token would be lost.
  if (format_.access != nullptr)
    checked(access(parent_path(path_).c_str(), W_OK), "write to", parent_path(path_));
  renewal.grant = grant_in(login);
  store(nlohmann::json::parse(redeem(renewal), nullptr, false), text_at(login, format_.refresh));
  return current(read());
}

}  // namespace cordon
