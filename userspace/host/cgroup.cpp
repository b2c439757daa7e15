#include "host/cgroup.h"

#include <sys/stat.h>

#include <array>
#include <filesystem>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/text.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;

// False if one is still in use.
bool remove_tree(const fs::path& top) {
  const std::vector<fs::path> folders = cgroups_beneath(top);
  for (auto folder = folders.rbegin(); folder != folders.rend(); ++folder) {
    if (rmdir(folder->c_str()) == 0 || errno == ENOENT || errno == ENODEV) continue;
    if (errno != EBUSY) throw system_error("remove cgroup", folder->string());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return false;
  }
  return true;
}

}  // namespace

// Nested sandboxes remove their own cgroups at the same time, so any of these may have gone.
std::vector<fs::path> cgroups_beneath(const fs::path& top) {
  std::vector<fs::path> folders = {top};
  for (size_t index = 0; index < folders.size(); index++) {
    std::error_code gone;
    for (fs::directory_iterator entry(folders[index], gone); !gone && entry != fs::directory_iterator();
         entry.increment(gone)) {
      std::error_code ignored;
      if (entry->is_directory(ignored)) folders.push_back(entry->path());
    }
  }
  return folders;
}

// Both files answer ENODEV once the cgroup has been removed, and then it is empty too.
void KillSwitch::press() const {
  if (write(kill.get(), "1", 1) < 0 && errno != ENODEV && errno != ENOENT)
    throw system_error("end the sandbox's processes");
}

bool KillSwitch::wait_until_empty(Timeout timeout) const {
  // The kernel delays a notification that follows another closely, so this also looks by itself.
  constexpr std::chrono::milliseconds kLongestPause(200);
  const auto start = std::chrono::steady_clock::now();
  for (std::chrono::milliseconds pause(1);; pause = std::min(2 * pause, kLongestPause)) {
    std::array<char, 128> text{};
    if (pread(events.get(), text.data(), text.size() - 1, 0) < 0) {
      if (errno == ENODEV) return true;
      throw system_error("read cgroup.events");
    }
    if (std::string_view(text.data()).starts_with("populated 0")) return true;
    if (timeout && std::chrono::steady_clock::now() - start > *timeout) return false;
    wait_for(events.get(), POLLPRI, pause);
  }
}

std::optional<std::string> systemds_cgroup(const std::string& root) {
  if (access("/run/systemd/system", F_OK) != 0) return std::nullopt;
  const std::string first = Process::open(1).cgroup();
  return first.ends_with("/init.scope") ? join_path(root, parent_path(first)) : root;
}

uint64_t cgroup_id(const std::string& path) {
  struct stat status {};
  checked(stat(path.c_str(), &status), "find cgroup", path);
  return status.st_ino;
}

bool is_cgroup_at(const std::string& path, uint64_t id) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && status.st_ino == id;
}

Cgroup Cgroup::create(const std::string& path) {
  checked(mkdir(path.c_str(), 0755), "create cgroup", path);
  Cgroup cgroup(path);
  // In a subtree of their own, a user could have put theirs in its place, and then move anything into it.
  struct stat status {};
  checked(fstat(cgroup.fd(), &status), "inspect cgroup", path);
  if (status.st_uid != geteuid()) throw Error("the sandbox's cgroup was replaced as it was made");
  return cgroup;
}

Cgroup::Cgroup(std::string path)
    : path_(std::move(path)),
      folder_(open_file(path_, O_RDONLY | O_DIRECTORY)),
      id_(cgroup_id("/proc/self/fd/" + std::to_string(fd()))) {}

void Cgroup::add(pid_t pid) const { set("cgroup.procs", std::to_string(pid)); }

bool Cgroup::has(const std::string& file) const { return faccessat(fd(), file.c_str(), F_OK, 0) == 0; }

void Cgroup::set(const std::string& file, const std::string& value) const {
  write_all(open_file(file, O_WRONLY, fd()).get(), value, path_ + "/" + file);
}

std::vector<std::string> Cgroup::lines(const std::string& file) const {
  const Fd opened(openat(fd(), file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> buffer{};
  ssize_t count = -1;
  while (opened && (count = read(opened.get(), buffer.data(), buffer.size())) > 0)
    text.append(buffer.data(), count);
  if (count < 0 && (errno == ENOENT || errno == ENODEV)) return {};
  checked(count, "read", path_ + "/" + file);
  return split(text, '\n');
}

std::optional<uint64_t> Cgroup::number(const std::string& file, std::string_view key) const {
  std::array<char, 1024> buffer{};
  const ssize_t size =
      read(Fd(openat(fd(), file.c_str(), O_RDONLY | O_CLOEXEC)).get(), buffer.data(), buffer.size());
  for (const std::string& line :
       split({buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))}, '\n')) {
    const std::vector<std::string> words = split(line, ' ');
    if (!key.empty() && words.front() != key) continue;
    if (std::isdigit(static_cast<unsigned char>(words.back()[0])) != 0) return std::stoull(words.back());
  }
  return std::nullopt;
}

KillSwitch Cgroup::kill_switch() const {
  return {open_file("cgroup.kill", O_WRONLY, fd()), open_file("cgroup.events", O_RDONLY, fd())};
}

bool Cgroup::kill_all() const {
  const KillSwitch kill{Fd(openat(fd(), "cgroup.kill", O_WRONLY | O_CLOEXEC)),
                        Fd(openat(fd(), "cgroup.events", O_RDONLY | O_CLOEXEC))};
  if (!kill.kill || !kill.events) {
    if (errno == ENOENT || errno == ENODEV) return false;
    throw system_error("open the files of cgroup", path_);
  }
  do {
    kill.press();
  } while (!kill.wait_until_empty(std::chrono::seconds(1)));
  return true;
}

bool Cgroup::is_populated() const { return !read_file("cgroup.events", fd()).starts_with("populated 0"); }

// A nested start that was under way can add a cgroup at the last moment.
void Cgroup::destroy() const {
  // The kernel removes only one that is empty, as most are by now.
  if (is_cgroup_at(path_, id_) && rmdir(path_.c_str()) == 0) return;
  while (kill_all() && !remove_tree(path_)) {
  }
}

}  // namespace cordon
