// Usage: cordon-bench-empty-hooks OBJECT CGROUP
//
// Attaches a program that does nothing wherever OBJECT has one for a plain sandbox, prints a line, and waits
// for its input to end. What that costs is the floor for any enforcer with these hooks.
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>

#include <array>
#include <cstdio>
#include <set>

#include "base/error.h"
#include "base/io.h"
#include "kernel/program_names.h"

namespace cordon {
namespace {

void attach_empty(const bpf_program* model, int cgroup) {
  const bool is_hook = bpf_program__type(model) == BPF_PROG_TYPE_LSM;
  const bpf_attach_type place = bpf_program__expected_attach_type(model);
  bpf_prog_load_opts options{.sz = sizeof(options), .expected_attach_type = place};
  if (is_hook) {
    const std::string section = bpf_program__section_name(model);
    const int hook = libbpf_find_vmlinux_btf_id(section.substr(section.find('/') + 1).c_str(), place);
    if (hook < 0) return;  // of a newer kernel
    options.attach_btf_id = hook;
  }
  const std::array<bpf_insn, 2> allow = {
      {{.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = is_hook ? 0 : 1}, {.code = BPF_JMP | BPF_EXIT}}};
  const Fd program(checked(
      bpf_prog_load(bpf_program__type(model), "empty", "Dual MIT/GPL", allow.data(), allow.size(), &options),
      "load an empty program"));
  checked(is_hook ? bpf_raw_tracepoint_open(nullptr, program.get())
                  : bpf_link_create(program.get(), cgroup, place, nullptr),
          "attach in place of", bpf_program__name(model));
}

void attach_all(const char* path, int cgroup) {
  libbpf_set_print(nullptr);
  const bpf_object* object = bpf_object__open(path);
  if (object == nullptr) throw system_error("open", path);
  std::set<std::string> sections;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, object) {
    if (serves_every_sandbox(bpf_program__name(program)) &&
        sections.insert(bpf_program__section_name(program)).second)
      attach_empty(program, cgroup);
  }
}

}  // namespace
}  // namespace cordon

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  cordon::attach_all(argv[1], cordon::open_file(argv[2], O_RDONLY).get());
  cordon::write_all(STDOUT_FILENO, "attached\n", "the output");
  std::getchar();
  return 0;
} catch (const std::exception& error) {
  cordon::print_error("cordon-bench-empty-hooks", error);
  return 1;
}
