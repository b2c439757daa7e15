// Usage: cordon-make-filter OUTPUT
//
// Writes the source file that defines command_filter().
#include <fmt/core.h>
#include <linux/filter.h>
#include <sys/mman.h>

#include <memory>

#include "base/error.h"
#include "base/io.h"
#include "host/system_call_filter.h"

namespace cordon {
namespace {

void export_filter(int file) {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                                 seccomp_release);
#if defined(__x86_64__)
  require_of_seccomp(seccomp_arch_add(filter.get(), SCMP_ARCH_X86));
  require_of_seccomp(seccomp_arch_add(filter.get(), SCMP_ARCH_X32));
#elif defined(__aarch64__)
  require_of_seccomp(seccomp_arch_add(filter.get(), SCMP_ARCH_ARM));
#endif
  // fsopen mounts past the sb_mount hook, keyrings are shared with the user's other processes, and syslog
  // reads the kernel's log without /dev/kmsg. ENOSYS makes programs fall back as on an older kernel.
  for (const int call :
       {SCMP_SYS(fsopen), SCMP_SYS(keyctl), SCMP_SYS(add_key), SCMP_SYS(request_key), SCMP_SYS(syslog)}) {
    require_of_seccomp(seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(ENOSYS), call, 0, nullptr));
  }
  require_of_seccomp(seccomp_export_bpf(filter.get(), file));
}

std::string source() {
  const Fd file(checked(memfd_create("filter", 0), "make a file in memory"));
  export_filter(file.get());
  checked(lseek(file.get(), 0, SEEK_SET), "read the filter");
  std::string lines;
  for (sock_filter step{}; checked(read(file.get(), &step, sizeof(step)), "read the filter") == sizeof(step);)
    lines += fmt::format("{{{}, {}, {}, {}U}},\n", step.code, step.jt, step.jf, step.k);
  return fmt::format(
      "#include \"launch/command_filter.h\"\nnamespace cordon {{\nconstexpr sock_filter kCommandFilter[] = "
      "{{\n{}}};\n"
      "std::span<const sock_filter> command_filter() {{ return kCommandFilter; }}\n}}\n",
      lines);
}

}  // namespace
}  // namespace cordon

int main(int count, char** words) try {
  if (count != 2) return 2;
  cordon::replace_file(words[1], cordon::source(), 0644);
  return 0;
} catch (const std::exception& error) {
  cordon::print_error("cordon-make-filter", error);
  return 1;
}
