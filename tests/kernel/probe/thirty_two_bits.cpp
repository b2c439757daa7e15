// System calls through the 32-bit entry, which has other numbers and some code of its own.
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/keyctl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>

#include "probe.h"

#if defined(__x86_64__)

namespace {

enum Call { kOpen = 5, kIoctl = 54, kSocketcall = 102, kRequestKey = 287, kKeyctl = 288, kPrlimit = 340 };

int call(Call number, std::array<uint32_t, 4> words) {
  int result = number;
  asm volatile("int $0x80"
               : "+a"(result)
               : "b"(words[0]), "c"(words[1]), "d"(words[2]), "S"(words[3])
               : "r8", "r9", "r10", "r11", "memory");
  errno = -result;
  return must(result);
}

// Copies bytes to an address that fits in 32 bits.
uint32_t low(const void* bytes, size_t size) {
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(std::memcpy(page, bytes, size)));
}
uint32_t low(const std::string& text) { return low(text.data(), text.size()); }

void talk_32(const Arguments& arguments) {
  constexpr uint32_t kConnect = 3;
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(std::stoi(arguments.at(1)))};
  must(inet_pton(AF_INET, arguments.at(0).c_str(), &address.sin_addr) - 1);
  const int fd = must(socket(AF_INET, SOCK_STREAM, 0));
  const std::array<uint32_t, 3> words = {static_cast<uint32_t>(fd), low(&address, sizeof(address)),
                                         sizeof(address)};
  call(kSocketcall, {kConnect, low(words.data(), sizeof(words))});
  must(write(fd, "hi", 2));
  print_file(fd);
}

void set_no_dump_flag_32(const Arguments& arguments) {
  const int fd = must(open(arguments.at(0).c_str(), O_RDONLY));
  int flags = 0;
  must(ioctl(fd, FS_IOC_GETFLAGS, &flags));
  flags |= FS_NODUMP_FL;
  call(kIoctl, {static_cast<uint32_t>(fd), FS_IOC32_SETFLAGS, low(&flags, sizeof(flags))});
}

void read_key_32(const Arguments& arguments) {
  const uint32_t key = call(kRequestKey, {low("user"), low(arguments.at(0))});
  const uint32_t buffer = low("");
  call(kKeyctl, {KEYCTL_READ, key, buffer, 64});
  std::puts(reinterpret_cast<const char*>(uintptr_t{buffer}));
}

void read_limit(const Arguments& arguments) {
  call(kPrlimit, {static_cast<uint32_t>(std::stoi(arguments.at(0))), RLIMIT_NOFILE, 0, low("")});
}

void type(const Arguments& arguments) {
  for (const char& key : arguments.at(0)) call(kIoctl, {STDIN_FILENO, TIOCSTI, low(&key, 1)});
}

}  // namespace

Actions thirty_two_bit_actions() {
  return {
      {"32-read",
       [](const Arguments& a) {
         print_file(call(kOpen, {low(a.at(0)), O_RDONLY}));
       }},
      {"32-truncate",
       [](const Arguments& a) {
         call(kOpen, {low(a.at(0)), O_WRONLY | O_TRUNC});
       }},
      {"32-talk", talk_32},
      {"32-nodump", set_no_dump_flag_32},
      {"32-key-read", read_key_32},
      {"32-limit", read_limit},
      {"32-type", type},
  };
}

#else

// A 64-bit program cannot make them here.
Actions thirty_two_bit_actions() { return {}; }

#endif
