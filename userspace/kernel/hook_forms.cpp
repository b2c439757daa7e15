#include "kernel/hook_forms.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace cordon {
namespace {

// Each program's leading arguments: a struct's name for a pointer to one, "int", or "*" for anything.
std::vector<std::string> expected_arguments(const std::string& program) {
  static const std::map<std::string, std::string_view> forms = {
      {"file_open", "file"},
      {"file_permission", "file"},
      {"exec", "linux_binprm"},
      {"exec_done", "linux_binprm"},
      {"path_notify", "path"},
      {"path_mknod", "path dentry int"},
      {"path_mkdir", "path dentry"},
      {"path_symlink", "path dentry"},
      {"path_unlink", "path dentry"},
      {"path_rmdir", "path dentry"},
      {"path_link", "dentry path dentry"},
      {"path_rename", "path dentry path dentry int"},
      {"folder_moves", "path dentry path dentry int"},
      {"inode_getattr", "path"},
      {"on_demand_access", "inode int"},
      {"truncation_link", ""},
      {"truncation_step", "inode int"},
      {"cred_prepare", ""},
      {"d_instantiate", "dentry inode"},
      {"inode_unlink", "inode dentry"},
      {"inode_setattr", "dentry iattr"},
      {"inode_setattr_idmap", "mnt_idmap dentry iattr"},
      {"inode_setxattr", "* dentry"},
      {"inode_getxattr", "dentry char"},
      {"inode_removexattr", "* dentry"},
      {"inode_set_acl", "* dentry"},
      {"inode_remove_acl", "* dentry"},
      {"inode_file_setattr", "dentry"},
      {"file_ioctl", "file int"},
      {"file_ioctl_compat", "file int"},
      {"file_fcntl", "file int int"},
      {"sb_mount", "* path * int"},
      {"sb_kern_mount", "super_block"},
      {"sb_delete", "super_block"},
      {"socket_create", "int int int int"},
      {"socket_connect", "socket *"},
      {"socket_sendmsg", "socket msghdr"},
      {"socket_listen", "socket"},
      {"socket_setsockopt", "socket int int"},
      {"unix_stream_connect", "sock sock sock"},
      {"unix_may_send", "socket socket"},
      {"task_kill", "task_struct * int cred"},
      {"ptrace_access_check", "task_struct int"},
      {"ptrace_traceme", "task_struct"},
      {"userns_create", "cred"},
      {"capable", "cred user_namespace int int"},
      {"task_prlimit", "cred cred int"},
      {"task_setpgid", "task_struct int"},
      {"task_setrlimit", "task_struct"},
      {"task_setnice", "task_struct"},
      {"task_setioprio", "task_struct"},
      {"task_setscheduler", "task_struct"},
      {"task_alloc", "task_struct int"},
      {"bpf_call", "int"},
      {"perf_event_open", "int"},
      {"perf_event_open_attr", "perf_event_attr int"},
      {"shm_alloc_security", "kern_ipc_perm"},
      {"sem_alloc_security", "kern_ipc_perm"},
      {"msg_queue_alloc_security", "kern_ipc_perm"},
      {"ipc_permission", "kern_ipc_perm"},
      {"shm_shmctl", "kern_ipc_perm"},
      {"sem_semctl", "kern_ipc_perm"},
      {"msg_queue_msgctl", "kern_ipc_perm"},
  };
  return split(forms.at(program), ' ');
}

const btf_type* bare_type(const btf& types, uint32_t id) {
  const btf_type* type = btf__type_by_id(&types, id);
  while (btf_is_mod(type) || btf_is_typedef(type)) type = btf__type_by_id(&types, type->type);
  return type;
}

std::optional<std::vector<std::string>> actual_arguments(const btf& types, const std::string& hook) {
  const int function = btf__find_by_name_kind(&types, ("bpf_lsm_" + hook).c_str(), BTF_KIND_FUNC);
  if (function < 0) return std::nullopt;
  const btf_type* prototype = btf__type_by_id(&types, btf__type_by_id(&types, function)->type);
  std::vector<std::string> arguments;
  for (const btf_param& parameter : std::span(btf_params(prototype), btf_vlen(prototype))) {
    const btf_type* type = bare_type(types, parameter.type);
    arguments.emplace_back(
        btf_is_ptr(type) ? btf__name_by_offset(&types, bare_type(types, type->type)->name_off) : "int");
  }
  return arguments;
}

bool starts_with(const std::vector<std::string>& actual, const std::vector<std::string>& expected) {
  return actual.size() >= expected.size() &&
         std::equal(expected.begin(), expected.end(), actual.begin(),
                    [](const std::string& wanted, const std::string& found) {
                      return wanted == "*" || wanted == found;
                    });
}

}  // namespace

void choose_programs(bpf_object& object, const btf& kernel_types) {
  // Where one of these is missing, so is the operation, or an older hook judges it.
  const std::set<std::string> optional = {"inode_set_acl", "inode_remove_acl", "inode_file_setattr",
                                          "file_ioctl_compat"};
  std::map<std::string, bool> is_served;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, &object) {
    if (bpf_program__type(program) != BPF_PROG_TYPE_LSM) continue;
    const std::string hook = split(bpf_program__section_name(program), '/').back();
    const auto actual = actual_arguments(kernel_types, hook);
    if (!actual && !optional.contains(hook)) {
      throw Error(
          fmt::format("this kernel has no BPF hook for {}", hook),
          "Boot a kernel built with CONFIG_BPF_LSM, CONFIG_SECURITY_PATH and CONFIG_SECURITY_NETWORK.");
    }
    const bool fits = actual && starts_with(*actual, expected_arguments(bpf_program__name(program)));
    bpf_program__set_autoload(program, fits);
    is_served[hook] |= fits || !actual;
  }
  for (const auto& [hook, served] : is_served) {
    if (!served)
      throw Error(fmt::format("this kernel's {} hook has a form that Cordon does not know", hook),
                  "Upgrade Cordon.");
  }
}

}  // namespace cordon
