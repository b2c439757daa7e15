#include "kernel/symbols.h"

#include <bpf/bpf.h>

#include <memory>

#include "base/error.h"
#include "base/io.h"
#include "symbols.skel.h"

namespace cordon {

KernelSymbols find_kernel_symbols() {
  const std::unique_ptr<symbols_bpf, void (*)(symbols_bpf*)> finder(symbols_bpf__open_and_load(),
                                                                    symbols_bpf__destroy);
  if (!finder || symbols_bpf__attach(finder.get()) != 0) {
    throw Error(
        system_error("search the kernel's symbols").what(),
        "lockdown=confidentiality forbids BPF programs to read the kernel. Boot with lockdown=integrity.");
  }
  const Fd search(
      checked(bpf_iter_create(bpf_link__fd(finder->links.find_symbols)), "search the kernel's symbols"));
  read_all(search.get(), "the kernel's symbols");
  if (finder->bss->rename_lock == 0) {
    throw Error("the kernel does not publish the symbol rename_lock",
                "Boot a kernel built with CONFIG_KALLSYMS_ALL=y, as those of Debian and Ubuntu are.");
  }
  return {finder->bss->rename_lock, finder->bss->core_pattern};
}

}  // namespace cordon
