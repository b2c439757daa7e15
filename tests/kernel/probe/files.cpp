#include <fcntl.h>
#include <linux/fs.h>
#include <linux/io_uring.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <thread>

#include "probe.h"

namespace {

std::string contents(int fd) {
  std::array<char, 256> buffer{};
  return {buffer.data(), static_cast<size_t>(must(read(fd, buffer.data(), buffer.size())))};
}

void print_file(int fd) { std::fputs(contents(fd).c_str(), stdout); }

// One request, run by a kernel worker.
void read_by_io_uring(const Arguments& arguments) {
  io_uring_params params{};
  const int ring = static_cast<int>(must(syscall(SYS_io_uring_setup, 1, &params)));
  const auto share = [ring](off_t part) {
    return static_cast<char*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part));
  };
  char* queues = share(IORING_OFF_SQ_RING);
  auto* request = reinterpret_cast<io_uring_sqe*>(share(IORING_OFF_SQES));
  std::memset(request, 0, sizeof(*request));
  request->opcode = IORING_OP_OPENAT;
  request->flags = IOSQE_ASYNC;
  request->fd = AT_FDCWD;
  request->addr = reinterpret_cast<uintptr_t>(arguments.at(0).c_str());
  *reinterpret_cast<uint32_t*>(queues + params.sq_off.tail) = 1;
  must(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, nullptr, 0));
  const int result = reinterpret_cast<io_uring_cqe*>(queues + params.cq_off.cqes)->res;
  errno = -result;
  print_file(must(result));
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

// THREADS threads each open PATH COUNT times. Prints how many opens succeeded.
void hammer(const Arguments& arguments) {
  std::atomic<int> opened = 0;
  std::vector<std::thread> threads(std::stoi(arguments.at(0)));
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int round = std::stoi(arguments.at(1)); round > 0; round--) {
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
      {"uring-read", read_by_io_uring},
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
      {"watch",
       [](const Arguments& a) { must(inotify_add_watch(inotify_init(), a.at(0).c_str(), IN_ALL_EVENTS)); }},
      {"reopen-path",
       [](const Arguments& a) {
         const int handle = must(open(a.at(0).c_str(), O_PATH));
         print_file(must(open(("/proc/self/fd/" + std::to_string(handle)).c_str(), O_RDONLY)));
       }},
  };
}
