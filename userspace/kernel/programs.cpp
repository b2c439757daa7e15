#include "kernel/programs.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/random.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.h"
#include "base/io.h"
#include "cordon.skel.h"
#include "kernel/hook_forms.h"
#include "kernel/log.h"
#include "kernel/program_names.h"
#include "kernel/symbols.h"

namespace cordon {
namespace {

using Skeleton = std::unique_ptr<cordon_bpf, void (*)(cordon_bpf*)>;

// The second must not run without the first.
constexpr std::array kTruncationHooks = {"truncation_link", "truncation_step"};

int log_libbpf(libbpf_print_level level, const char* format, va_list arguments) {
  char* text = nullptr;
  if (level != LIBBPF_WARN || lowest_logged_priority < LOG_DEBUG || vasprintf(&text, format, arguments) < 0)
    return 0;
  const std::unique_ptr<char, decltype(&std::free)> owned(text, std::free);
  for (const std::string& line : split(text, '\n')) log(LOG_DEBUG, "{}", line);
  return 0;
}

Skeleton open_skeleton() {
  libbpf_set_print(log_libbpf);
  Skeleton skeleton(cordon_bpf__open(), cordon_bpf__destroy);
  if (!skeleton) throw system_error("open the BPF programs");
  return skeleton;
}

std::string name_of_build() {
  size_t size = 0;
  const auto* bytes = static_cast<const char*>(cordon_bpf__elf_bytes(&size));
  return fmt::format("build-{:016x}", std::hash<std::string_view>()({bytes, size}));
}

std::unique_ptr<btf, decltype(&btf__free)> kernel_types() {
  std::unique_ptr<btf, decltype(&btf__free)> types(btf__load_vmlinux_btf(), btf__free);
  if (!types) throw system_error("read the kernel's BTF");
  return types;
}

std::vector<bpf_program*> programs_of(const cordon_bpf& skeleton) {
  std::vector<bpf_program*> found;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, skeleton.obj) {
    if (bpf_program__autoload(program)) found.push_back(program);
  }
  return found;
}

std::vector<bpf_map*> maps_of(const cordon_bpf& skeleton) {
  std::vector<bpf_map*> found;
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, skeleton.obj) {
    if (!bpf_map__is_internal(map)) found.push_back(map);
  }
  return found;
}

void load(cordon_bpf& skeleton) {
  choose_programs(*skeleton.obj, *kernel_types());
  require_permission_to_load();
  const KernelSymbols symbols = find_kernel_symbols();
  skeleton.rodata->rename_lock_address = symbols.rename_lock;
  skeleton.rodata->core_pattern_address = symbols.core_pattern;
  checked(getrandom(&skeleton.rodata->stamp_seed, sizeof(skeleton.rodata->stamp_seed), 0),
          "get random bytes");
  if (cordon_bpf__load(&skeleton) == 0) return;
  throw Error(system_error("load the BPF programs").what(),
              "`sudo cordond --verify --verbose` shows the kernel's reasons.");
}

Fd attach_hook(int program, const char* name) {
  return Fd(checked(bpf_raw_tracepoint_open(nullptr, program), "attach the hook", name));
}

bpf_prog_info info_of(int program) {
  bpf_prog_info info{};
  uint32_t size = sizeof(info);
  checked(bpf_obj_get_info_by_fd(program, &info, &size), "inspect a BPF program");
  return info;
}

}  // namespace

Programs::Programs() : maps_(open_pins(kMapSet)), programs_(open_pins(name_of_build())) {
  const Skeleton skeleton = open_skeleton();
  for (const bpf_program* program : programs_of(*skeleton)) {
    if (!std::string_view(bpf_program__section_name(program)).starts_with("cgroup")) continue;
    cgroup_attach_types_[bpf_program__name(program)] = bpf_program__expected_attach_type(program);
  }
  if (maps_.empty() && !programs_.empty()) {
    throw Error("the programs are pinned without their maps",
                "End all sandboxes, and remove /sys/fs/bpf/cordon.");
  }
  if (!programs_.empty()) {
    machine().refresh();
    return;
  }

  for (bpf_map* kept : maps_of(*skeleton)) {
    if (const char* name = bpf_map__name(kept); maps_.contains(name))
      checked(bpf_map__reuse_fd(kept, map(name)), "reuse the pinned map", name);
  }
  load(*skeleton);
  for (const bpf_map* made : maps_of(*skeleton)) maps_[bpf_map__name(made)] = copy_of(bpf_map__fd(made));
  machine().refresh();
  // The hooks must forget paths from the moment that they remember any.
  std::vector<bpf_program*> in_order = programs_of(*skeleton);
  std::ranges::stable_partition(in_order,
                                [&](const auto* each) { return each == skeleton->progs.d_instantiate; });
  for (const bpf_program* program : in_order) {
    const char* name = bpf_program__name(program);
    const int loaded = bpf_program__fd(program);
    const bool is_attached_later = cgroup_attach_types_.contains(name) || is_hook_on_demand(name);
    programs_[name] = is_attached_later ? copy_of(loaded) : attach_hook(loaded, name);
  }
  if (machine().guards_truncation()) programs_.merge(attach_truncation_hooks());
}

Objects Programs::attach_truncation_hooks() const {
  Objects links;
  for (const char* hook : kTruncationHooks) {
    if (const std::string name = std::string(hook) + "_link"; !programs_.contains(name))
      links[name] = attach_on_demand(hook);
  }
  return links;
}

void Programs::guard_truncation() const {
  const std::lock_guard lock(mutex_);
  if (guards_truncation_) return;
  add_pins(name_of_build(), attach_truncation_hooks());
  machine().note_truncation_guard();
  guards_truncation_ = true;
}

void Programs::follow(const std::string& tracepoint) const {
  const std::lock_guard lock(mutex_);
  // Without it, a call there that should wait fails instead.
  if (Fd& link = followed_[tracepoint]; !link)
    link = Fd(bpf_raw_tracepoint_open(tracepoint.c_str(), programs_.at("on_demand_" + tracepoint).get()));
}

void Programs::pin() const {
  if (open_pins(kMapSet).empty()) pin_set(kMapSet, maps_);
  if (open_pins(name_of_build()).empty()) {
    // An earlier build may have had fewer maps.
    add_pins(kMapSet, maps_);
    pin_set(name_of_build(), programs_);
  }
  keep_only_pins({kMapSet, name_of_build()});
}

Fd Programs::attach_on_demand(const char* name) const { return attach_hook(programs_.at(name).get(), name); }

// A service's or a container's cgroup may have others' programs too, and those stay.
void Programs::set_on_cgroup(int cgroup, const std::function<bool(std::string_view)>& is_wanted) const {
  std::map<bpf_attach_type, std::vector<std::string>> names_by_type;
  for (const auto& [name, type] : cgroup_attach_types_)
    names_by_type[static_cast<bpf_attach_type>(type)].push_back(name);
  for (const auto& [type, names] : names_by_type) {
    std::vector<uint32_t> earlier(64);
    auto count = static_cast<uint32_t>(earlier.size());
    checked(bpf_prog_query(cgroup, type, 0, nullptr, earlier.data(), &count), "list the cgroup's programs");
    earlier.resize(count);
    for (const std::string& name : names) {
      const int program = programs_.at(name).get();
      if (is_wanted(name) && (earlier.empty() || std::erase(earlier, info_of(program).id) == 0))
        checked(bpf_prog_attach(program, cgroup, type, BPF_F_ALLOW_MULTI), "attach to the cgroup:", name);
    }
    for (const uint32_t id : earlier) {
      const Fd program(bpf_prog_get_fd_by_id(id));
      const bpf_prog_info info = program ? info_of(program.get()) : bpf_prog_info{};
      const std::string_view known = std::data(info.name);
      if (std::ranges::any_of(
              names, [&](const std::string& name) { return name.substr(0, BPF_OBJ_NAME_LEN - 1) == known; }))
        bpf_prog_detach2(program.get(), cgroup, type);
    }
  }
}

void Programs::attach_to_cgroup(int cgroup, bool is_outermost, bool is_gateway) const {
  // A nested cgroup inherits the others, and they ask every layer.
  if (!is_outermost && !is_gateway) return;
  set_on_cgroup(cgroup, [=](std::string_view name) {
    return is_for_gateways(name) ? is_gateway : is_outermost && serves_every_sandbox(name);
  });
}

void Programs::set_diversion(int cgroup, bool is_wanted) const {
  set_on_cgroup(cgroup, [is_wanted](std::string_view name) {
    return is_wanted &&
           (is_for_attachments(name) || name.starts_with("recvmsg") || name.starts_with("getpeername"));
  });
}

// An empty program tells a kernel that forbids them all from one that dislikes ours.
void require_permission_to_load() {
  const std::array<bpf_insn, 2> return_zero = {
      {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};
  bpf_prog_load_opts options{.sz = sizeof(options), .expected_attach_type = BPF_LSM_MAC};
  options.attach_btf_id = btf__find_by_name_kind(kernel_types().get(), "bpf_lsm_file_open", BTF_KIND_FUNC);
  const Fd empty(bpf_prog_load(BPF_PROG_TYPE_LSM, "empty", "Dual MIT/GPL", return_zero.data(),
                               return_zero.size(), &options));
  if (empty || errno != EPERM) return;
  throw Error(
      "this kernel refuses to load BPF-LSM programs, even an empty one for root (EPERM)",
      "A container, a lockdown mode or the machine's provider forbids them. Use a host or VM whose kernel "
      "you control; scripts/try starts such a VM.");
}

std::map<std::string, uint32_t> verify_programs() {
  const Skeleton skeleton = open_skeleton();
  load(*skeleton);
  std::map<std::string, uint32_t> counts;
  for (const bpf_program* program : programs_of(*skeleton)) {
    counts[bpf_program__name(program)] = info_of(bpf_program__fd(program)).verified_insns;
  }
  return counts;
}

}  // namespace cordon
