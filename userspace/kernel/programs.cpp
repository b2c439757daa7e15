#include "kernel/programs.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <spdlog/spdlog.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include <array>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "cordon.skel.h"
#include "kernel/hook_forms.h"
#include "layout.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBpffs = "/sys/fs/bpf";

fs::path pin_folder() { return fmt::format("{}/cordon/v{}", kBpffs, +CORDON_LAYOUT_VERSION); }

std::vector<bpf_program*> programs_of(const cordon_bpf& skeleton, bool on_cgroups) {
  std::vector<bpf_program*> found;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, skeleton.obj) {
    if (bpf_program__autoload(program) && (bpf_program__type(program) != BPF_PROG_TYPE_LSM) == on_cgroups) {
      found.push_back(program);
    }
  }
  return found;
}

int log_libbpf(libbpf_print_level level, const char* format, va_list arguments) {
  char* text = nullptr;
  if (level != LIBBPF_WARN || vasprintf(&text, format, arguments) < 0) return 0;
  const std::unique_ptr<char, decltype(&std::free)> owned(text, std::free);
  spdlog::debug("{}", text);
  return 0;
}

// Maps count as pinned only as a whole set: the folder is renamed into place.
void reuse_pinned_maps(const cordon_bpf& skeleton) {
  if (!fs::exists(pin_folder() / "maps")) return;
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, skeleton.obj) {
    if (bpf_map__is_internal(map)) continue;
    const std::string path = pin_folder() / "maps" / bpf_map__name(map);
    const Fd pinned(checked(bpf_obj_get(path.c_str()), "open the pinned map", path));
    checked(bpf_map__reuse_fd(map, pinned.get()), "reuse the pinned map", path);
  }
}

// An empty program tells a kernel that forbids them all from one that dislikes ours.
void require_permission_to_load(const btf& types) {
  const std::array<bpf_insn, 2> return_zero = {
      {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};
  bpf_prog_load_opts options{.sz = sizeof(options), .expected_attach_type = BPF_LSM_MAC};
  options.attach_btf_id = btf__find_by_name_kind(&types, "bpf_lsm_file_open", BTF_KIND_FUNC);
  const Fd empty(bpf_prog_load(BPF_PROG_TYPE_LSM, "empty", "Dual MIT/GPL", return_zero.data(),
                               return_zero.size(), &options));
  if (empty || errno != EPERM) return;
  throw Error(
      "this kernel refuses to load BPF-LSM programs, even an empty one for root (EPERM)",
      "A container, a lockdown mode or the machine's provider forbids them. Use a host or VM whose kernel "
      "you control; scripts/try starts such a VM.");
}

Error load_error() {
  if (errno == ESRCH) {
    return Error("the kernel does not publish the symbol rename_lock",
                 "Boot a kernel built with CONFIG_KALLSYMS_ALL=y, as those of Debian and Ubuntu are.");
  }
  return Error(system_error("load the BPF programs").what(),
               "`sudo cordond --verify --verbose` shows the kernel's reasons.");
}

void mount_bpffs() {
  struct statfs status {};
  if (statfs(kBpffs, &status) == 0 && status.f_type == BPF_FS_MAGIC) return;
  checked(mount("bpf", kBpffs, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=0700"), "mount bpffs at",
          kBpffs);
}

void pin_at(int object, const fs::path& path) {
  checked(bpf_obj_pin(object, path.c_str()), "pin", path.string());
}

}  // namespace

Programs::Programs() : skeleton_(nullptr, cordon_bpf__destroy) {
  libbpf_set_print(log_libbpf);
  skeleton_.reset(cordon_bpf__open());
  if (!skeleton_) throw system_error("open the BPF programs");
  const std::unique_ptr<btf, decltype(&btf__free)> types(btf__load_vmlinux_btf(), btf__free);
  if (!types) throw system_error("read the kernel's BTF");
  choose_programs(*skeleton_->obj, *types);
  require_permission_to_load(*types);
  reuse_pinned_maps(*skeleton_);
  if (cordon_bpf__load(skeleton_.get()) != 0) throw load_error();
}

Programs::~Programs() = default;

void Programs::attach() {
  for (const bpf_program* program : programs_of(*skeleton_, false)) {
    const char* name = bpf_program__name(program);
    links_.emplace_back(
        name, checked(bpf_raw_tracepoint_open(nullptr, bpf_program__fd(program)), "attach the hook", name));
  }
}

void Programs::pin() {
  mount_bpffs();
  const fs::path fresh = pin_folder() / random_hex(4);
  fs::create_directories(fresh);
  if (!fs::exists(pin_folder() / "maps")) {
    bpf_map* map = nullptr;
    bpf_object__for_each_map(map, skeleton_->obj) {
      if (!bpf_map__is_internal(map)) pin_at(bpf_map__fd(map), fresh / bpf_map__name(map));
    }
    fs::rename(fresh, pin_folder() / "maps");
    fs::create_directory(fresh);
  }
  for (const auto& [name, link] : links_) pin_at(link.get(), fresh / name);
  for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(pin_folder()), {})) {
    if (entry != fresh && entry.filename() != "maps") fs::remove_all(entry);
  }
}

void Programs::attach_to_cgroup(int cgroup) const {
  for (const bpf_program* program : programs_of(*skeleton_, true)) {
    const bpf_attach_type type = bpf_program__expected_attach_type(program);
    std::array<uint32_t, 64> earlier{};
    auto count = static_cast<uint32_t>(earlier.size());
    checked(bpf_prog_query(cgroup, type, 0, nullptr, earlier.data(), &count), "list the cgroup's programs");
    checked(bpf_prog_attach(bpf_program__fd(program), cgroup, type, BPF_F_ALLOW_MULTI),
            "attach to the cgroup:", bpf_program__name(program));
    for (const uint32_t id : std::span(earlier).first(count)) {
      bpf_prog_detach2(Fd(bpf_prog_get_fd_by_id(id)).get(), cgroup, type);
    }
  }
}

int Programs::map(const char* name) const {
  return checked(bpf_object__find_map_fd_by_name(skeleton_->obj, name), "find the map", name);
}

std::vector<std::pair<std::string, uint32_t>> Programs::verifier_counts() const {
  std::vector<std::pair<std::string, uint32_t>> counts;
  for (const bool on_cgroups : {false, true}) {
    for (const bpf_program* program : programs_of(*skeleton_, on_cgroups)) {
      bpf_prog_info info{};
      uint32_t size = sizeof(info);
      checked(bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size), "inspect",
              bpf_program__name(program));
      counts.emplace_back(bpf_program__name(program), info.verified_insns);
    }
  }
  return counts;
}

}  // namespace cordon
