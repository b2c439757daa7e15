#include <fmt/core.h>
#include <malloc.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "base/paths.h"
#include "daemon/background.h"
#include "daemon/service.h"
#include "daemon/state/records.h"
#include "kernel/log.h"

namespace cordon {
namespace {

struct Options {
  bool background = false;
  bool verbose = false;
  bool verify = false;
  bool release = false;
  bool remove = false;
};

// Whoever started cordond may have left it any state.
void reset_process() {
  umask(022);
  // malloc_trim() gives back the top of the first arena only.
  mallopt(M_ARENA_MAX, 1);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT}) std::signal(signal, SIG_DFL);
  std::signal(SIGPIPE, SIG_IGN);
  constexpr rlim_t kDescriptors = 1 << 18;
  rlimit limit{kDescriptors, kDescriptors};
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

// Nothing if another cordond holds it.
Fd take_lock() {
  if (mkdir(kRunFolder, 0755) != 0 && errno != EEXIST) throw system_error("create", kRunFolder);
  Fd lock = open_file(join_path(kRunFolder, "lock"), O_RDWR | O_CREAT, AT_FDCWD, kForCapableRoot);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return {};
  checked(ftruncate(lock.get(), 0), "empty the lock file");
  write_all(lock.get(), fmt::format("{}\n", getpid()), "the lock file");
  return lock;
}

// Only its record brings an attachment back once the pins are replaced, unless a file declares it.
void refuse_foreign_attachments() {
  if (foreign_layouts().empty()) return;
  Records records = load_attachment_records();
  std::erase_if(records.unreadable, [](const std::string& path) {
    return is_of_declared_attachment(path) && unlink(path.c_str()) == 0;
  });
  records.require_readable();
}

// Their tables and marks mean nothing to these programs, and their own programs must not be taken off them.
void refuse_foreign_sandboxes() {
  const std::vector<std::string> layouts = foreign_layouts();
  if (layouts.empty()) return;
  const Records records = load_records();
  records.require_readable();
  for (const SandboxRecord& record : records.readable) {
    if (access(record.info.cgroup.c_str(), F_OK) != 0 || !Cgroup(record.info.cgroup).is_populated()) continue;
    throw Error(fmt::format("process {} still runs in a sandbox of another version of Cordon, pinned in {}",
                            record.info.pid, layouts.front()),
                "That policy stays in force. End that version's sandboxes, then start cordond again.");
  }
}

// Started from a log-in, it would end with that, and be under whatever is attached there.
void leave_callers_cgroup(const std::string& cgroup_root) try {
  Cgroup(cgroup_root).add(getpid());
} catch (const Error& error) {
  log(LOG_DEBUG, "{}", error.what());  // A container's top cgroup may take no process.
}

int serve(const Options& options) {
  reset_process();
  Fd parent = options.background ? fork_to_background() : Fd();
  if (options.verbose) lowest_logged_priority = LOG_DEBUG;
  if ((options.release || options.remove) && geteuid() != 0)
    throw Error("only root can do this", "Use sudo.");
  if (options.release) {
    release_admin_layers();
    return 0;
  }
  if (options.remove && open_pins(kMapSet).empty() && foreign_layouts().empty()) return 0;
  const std::string cgroup_root = Worker(Role::kFiles).ask<Host>(HostRequest{}).cgroup_root;
  if (geteuid() != 0) throw Error("cordond needs root", "Run `sudo cordon doctor`, which starts it.");

  if (options.verify) {
    for (const auto& [name, count] : verify_programs()) fmt::print("{:>8} {}\n", count, name);
    return 0;
  }
  // A machine that forbids the programs is left exactly as it was.
  if (access(kRunFolder, F_OK) != 0) require_permission_to_load();
  const Fd lock = take_lock();
  if (!lock && options.background) return 0;
  if (!lock)
    throw Error("another cordond is running", fmt::format("Its process id is in {}/lock.", kRunFolder));
  openlog("cordond", LOG_PID, LOG_DAEMON);
  logs_to_syslog = options.background;

  refuse_foreign_sandboxes();
  if (!options.remove) refuse_foreign_attachments();
  if (options.background) leave_callers_cgroup(cgroup_root);
  // It is not on the stack, so that an error does not take it from under its threads.
  static Service* const service = new Service(cgroup_root);
  if (options.remove) service->remove();
  service->serve([&parent] {
    if (parent) leave_terminal(std::move(parent));
  });
}

}  // namespace
}  // namespace cordon

int main(int argc, char** argv) try {
  cordon::Options options;
  CLI::App app("Cordon's root service. It loads the BPF programs and owns the sandboxes' cgroups.",
               "cordond");
  app.set_version_flag("--version", "cordond " CORDON_VERSION);
  app.add_flag("--background", options.background, "Return once enforcement is proven, and log to syslog");
  app.add_flag("--verbose", options.verbose, "Also log libbpf's and the verifier's messages");
  app.add_flag("--verify", options.verify,
               "Only load the programs, and print the verifier's instruction counts");
  app.add_flag("--release", options.release,
               "Lift all guardrails and attachments until `cordon reload` or a reboot");
  app.add_flag("--remove", options.remove,
               "With cordond stopped: end every sandbox, and take all programs off");
  CLI11_PARSE(app, argc, argv);
  return cordon::serve(options);
} catch (const std::exception& error) {
  cordon::print_error("cordond", error);
  _exit(1);  // Threads may still run.
}
