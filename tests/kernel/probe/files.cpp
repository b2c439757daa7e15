#include <fcntl.h>
#include <linux/openat2.h>
#include <sched.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// After sys/mount.h, which defines some of the same names.
#include <linux/fs.h>

#include <array>
#include <atomic>

#include <thread>

#include "probe.h"

void print_file(int fd) {
  std::array<char, 256> buffer{};
  std::fwrite(buffer.data(), 1, must(read(fd, buffer.data(), buffer.size())), stdout);
}

namespace {

// In namespaces of its own, through a copy of FOLDER's mount that is attached nowhere.
void read_through_detached_mount(const Arguments& arguments) {
  must(unshare(CLONE_NEWUSER | CLONE_NEWNS));
  const int tree = must(open_tree(AT_FDCWD, arguments.at(0).c_str(), OPEN_TREE_CLONE | AT_RECURSIVE));
  print_file(must(openat(tree, arguments.at(1).c_str(), O_RDONLY)));
}

void read_in_chroot(const Arguments& arguments) {
  must(unshare(CLONE_NEWUSER));
  must(chroot(arguments.at(0).c_str()));
  print_file(must(open(arguments.at(1).c_str(), O_RDONLY)));
}

// Goes down DEPTH folders with long names, making them if need be, and reads or writes NAME there.
void go_deep(const Arguments& arguments) {
  const std::string name(200, 'd');
  for (int depth = std::stoi(arguments.at(0)); depth > 0; depth--) {
    if (chdir(name.c_str()) != 0) must(mkdir(name.c_str(), 0755) + chdir(name.c_str()));
  }
  if (arguments.size() == 2) return print_file(must(open(arguments[1].c_str(), O_RDONLY)));
  must(dprintf(must(open(arguments.at(1).c_str(), O_WRONLY | O_CREAT, 0644)), "%s", arguments.at(2).c_str()));
}

// THREADS threads each open PATH COUNT times, or for a COUNT of 0 until the file `stop` exists. Prints how
// many opens succeeded.
void hammer(const Arguments& arguments) {
  std::atomic<int> opened = 0;
  std::vector<std::thread> threads(std::stoi(arguments.at(0)));
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      const int count = std::stoi(arguments.at(1));
      for (int round = 0; count != 0 ? round < count : access("stop", F_OK) != 0; round++) {
        if (count == 0) usleep(10000);
        const int fd = open(arguments.at(2).c_str(), O_RDONLY);
        if (fd >= 0 && close(fd) == 0) opened++;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::printf("%d\n", opened.load());
}

void exchange(const Arguments& arguments) {
  must(renameat2(AT_FDCWD, arguments.at(0).c_str(), AT_FDCWD, arguments.at(1).c_str(), RENAME_EXCHANGE));
}

void publish_unnamed_file(const Arguments& arguments) {
  const int fd = must(open(arguments.at(0).c_str(), O_TMPFILE | O_WRONLY, 0644));
  must(linkat(AT_FDCWD, ("/proc/self/fd/" + std::to_string(fd)).c_str(), AT_FDCWD, arguments.at(1).c_str(),
              AT_SYMLINK_FOLLOW));
}

void set_no_dump_flag(const Arguments& arguments) {
  const int fd = must(open(arguments.at(0).c_str(), O_RDONLY));
  int flags = 0;
  must(ioctl(fd, FS_IOC_GETFLAGS, &flags));
  flags |= FS_NODUMP_FL;
  must(ioctl(fd, FS_IOC_SETFLAGS, &flags));
}

void reopen_memfd(const Arguments& /*none*/) {
  const int fd = must(memfd_create("probe", 0));
  must(dprintf(fd, "in memory"));
  print_file(must(open(("/proc/self/fd/" + std::to_string(fd)).c_str(), O_RDWR)));
}

}  // namespace

Actions file_actions() {
  return {
      {"detached-read", read_through_detached_mount},
      {"chroot-read", read_in_chroot},
      {"fsopen", [](const Arguments& a) { must(fsopen(a.at(0).c_str(), 0)); }},
      {"deep", go_deep},
      {"hammer", hammer},
      {"exchange", exchange},
      {"tmpfile", publish_unnamed_file},
      {"nodump", set_no_dump_flag},
      {"memfd", reopen_memfd},
      {"exchange-forever",
       [](const Arguments& a) {
         for (;;) exchange(a);
       }},
      {"rename", [](const Arguments& a) { must(std::rename(a.at(0).c_str(), a.at(1).c_str())); }},
      {"truncate", [](const Arguments& a) { must(truncate(a.at(0).c_str(), 0)); }},
      {"read-truncate", [](const Arguments& a) { must(open(a.at(0).c_str(), O_RDONLY | O_TRUNC)); }},
      {"high-bits-truncate",
       [](const Arguments& a) {
         must(syscall(1L << 32 | SYS_openat, AT_FDCWD, a.at(0).c_str(), O_WRONLY | O_TRUNC));
       }},
      {"creat", [](const Arguments& a) { must(creat(a.at(0).c_str(), 0600)); }},
      {"openat2-truncate",
       [](const Arguments& a) {
         const open_how how{.flags = O_WRONLY | O_TRUNC};
         must(syscall(SYS_openat2, AT_FDCWD, a.at(0).c_str(), &how, sizeof(how)));
       }},
      {"read-or-create",
       [](const Arguments& a) { print_file(must(open(a.at(0).c_str(), O_RDONLY | O_CREAT, 0600))); }},
      {"watch",
       [](const Arguments& a) { must(inotify_add_watch(inotify_init(), a.at(0).c_str(), IN_ALL_EVENTS)); }},
      {"reopen-path",
       [](const Arguments& a) {
         const int handle = must(open(a.at(0).c_str(), O_PATH));
         print_file(must(open(("/proc/self/fd/" + std::to_string(handle)).c_str(), O_RDONLY)));
       }},
  };
}
