#include "base/process.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/io.h"
#include "base/text.h"

namespace cordon {
namespace {

std::string field(std::string_view lines, std::string_view label) {
  for (std::string_view line; !(line = take_piece(lines, '\n')).empty();) {
    if (line.starts_with(label)) return std::string(line.substr(label.size()));
  }
  throw Error(fmt::format("/proc shows no \"{}\" for the process", label));
}

}  // namespace

Process Process::open(pid_t pid) {
  return {
      pid,
      Fd(static_cast<int>(checked(syscall(SYS_pidfd_open, pid, 0), "open process", std::to_string(pid))))};
}

Process Process::process_at(int pidfd) const {
  const auto number = [&] { return std::stoi(field(read_entry(fmt::format("fdinfo/{}", pidfd)), "Pid:")); };
  if (const pid_t pid = number(); pid > 0) {
    Process process = open(pid);
    if (number() == pid) return process;
  }
  throw Error("the process has ended, or cannot be seen from cordond's pid namespace");
}

int Process::flags_of(int descriptor) const {
  constexpr int kOctal = 8;
  return std::stoi(field(read_entry(fmt::format("fdinfo/{}", descriptor)), "flags:"), nullptr, kOctal);
}

bool Process::has_ended() const { return wait_for(pidfd(), POLLIN, std::chrono::milliseconds(0)); }

void Process::kill() const {
  send_signal(SIGKILL);
  siginfo_t ignored{};
  TEMP_FAILURE_RETRY(waitid(P_PIDFD, pidfd(), &ignored, WEXITED));
}

void Process::send_signal(int signal) const { syscall(SYS_pidfd_send_signal, pidfd(), signal, nullptr, 0); }

Fd Process::open_entry(const std::string& name, int flags) const {
  Fd entry = open_file(fmt::format("/proc/{}/{}", pid_, name), flags);
  if (has_ended()) throw Error(fmt::format("process {} has ended", pid_));
  return entry;
}

std::string Process::read_entry(const std::string& name) const {
  // Its owner can make some entries very long, such as that of an epoll descriptor.
  constexpr size_t kMaxBytes = 1 << 20;
  return read_all(open_entry(name).get(), name, kMaxBytes);
}

Process::Status Process::status() const {
  const std::string lines = read_entry("status");
  const std::string ids = field(lines, "Uid:");
  const uid_t user = std::stoul(ids);
  const bool is_bound = ids == fmt::format("\t{0}\t{0}\t{0}\t{0}", user) &&
                        field(lines, "Threads:") == "\t1" && field(lines, "NoNewPrivs:") == "\t1";
  return {std::stoi(field(lines, "PPid:")), is_bound ? std::optional(user) : std::nullopt};
}

uint64_t Process::status_field(size_t after_name) const {
  const std::string stat = read_entry("stat");
  return std::stoull(split(stat.substr(stat.rfind(')') + 1), ' ').at(after_name));
}

uint64_t Process::start_time() const { return status_field(19); }

uint64_t Process::terminal() const { return status_field(4); }

uint32_t namespace_number(const Fd& held) {
  struct stat status {};
  checked(fstat(held.get(), &status), "inspect a namespace");
  return status.st_ino;
}

uint32_t Process::namespace_of(const char* kind) const {
  return namespace_number(open_entry(fmt::format("ns/{}", kind)));
}

uint64_t Process::reachable_capabilities() const {
  const std::string status = read_entry("status");
  uint64_t capabilities = 0;
  for (const char* set : {"CapInh:", "CapPrm:", "CapBnd:"})
    capabilities |= std::stoull(field(status, set), nullptr, 16);
  return capabilities;
}

std::string Process::cgroup() const { return field(read_entry("cgroup"), "0::"); }

std::vector<char*> c_strings(std::span<const std::string> words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

int wait_for_exit(pid_t child) {
  int status = 0;
  checked(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), "wait for a child");
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace cordon
