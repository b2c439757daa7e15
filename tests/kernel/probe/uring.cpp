// Operations that a kernel worker does on the caller's behalf.
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe.h"

namespace {

int submit(io_uring_sqe request) {
  io_uring_params params{};
  const int ring = static_cast<int>(must(syscall(SYS_io_uring_setup, 1, &params)));
  const auto share = [ring](off_t part) {
    return static_cast<char*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part));
  };
  char* queues = share(IORING_OFF_SQ_RING);
  request.flags = IOSQE_ASYNC;
  std::memcpy(share(IORING_OFF_SQES), &request, sizeof(request));
  *reinterpret_cast<uint32_t*>(queues + params.sq_off.tail) = 1;
  must(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, nullptr, 0));
  const int result = reinterpret_cast<io_uring_cqe*>(queues + params.cq_off.cqes)->res;
  errno = -result;
  return must(result);
}

io_uring_sqe on_path(uint8_t operation, const std::string& path) {
  io_uring_sqe request{.opcode = operation, .fd = AT_FDCWD};
  request.addr = reinterpret_cast<uintptr_t>(path.c_str());
  return request;
}

void rename_file(const Arguments& arguments) {
  io_uring_sqe request = on_path(IORING_OP_RENAMEAT, arguments.at(0));
  request.len = static_cast<uint32_t>(AT_FDCWD);
  request.addr2 = reinterpret_cast<uintptr_t>(arguments.at(1).c_str());
  submit(request);
}

// To ADDRESS PORT, by TCP.
void talk(const Arguments& arguments) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(std::stoi(arguments.at(1)))};
  must(inet_pton(AF_INET, arguments.at(0).c_str(), &address.sin_addr) - 1);
  io_uring_sqe request{.opcode = IORING_OP_CONNECT, .fd = must(socket(AF_INET, SOCK_STREAM, 0))};
  request.addr = reinterpret_cast<uintptr_t>(&address);
  request.off = sizeof(address);
  submit(request);
  must(write(request.fd, "hi", 2));
  print_file(request.fd);
}

}  // namespace

Actions uring_actions() {
  return {
      {"uring-read", [](const Arguments& a) { print_file(submit(on_path(IORING_OP_OPENAT, a.at(0)))); }},
      {"uring-remove", [](const Arguments& a) { submit(on_path(IORING_OP_UNLINKAT, a.at(0))); }},
      {"uring-truncate",
       [](const Arguments& a) {
         io_uring_sqe request = on_path(IORING_OP_OPENAT, a.at(0));
         request.open_flags = O_WRONLY | O_TRUNC;
         submit(request);
       }},
      {"uring-rename", rename_file},
      {"uring-talk", talk},
  };
}
