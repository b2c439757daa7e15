// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Hooks for attributes, which are read and changed with no open for that.
#pragma once

#include <linux/fiemap.h>

#include "files.bpf.h"
#include "sigio.bpf.h"

// Overlayfs repeats each change on its upper layer, with the mounter's credentials. io_uring borrows
// credentials too, but a sandbox can hold this capability only in user namespaces that it has made. Those of
// a container lie beneath its own, and a rootless engine mounts from there or from above.
GLOBAL int has_mounters_credentials(struct request* request) {
  __u64 credentials = (__u64)FIELD(task_struct, bpf_get_current_task(), cred);
  if (!holds_capability(credentials, CAP_SYS_ADMIN)) return false;
  __u64 above = (__u64)FIELD(cred, credentials, user_ns, parent);
  if (FIELD(cred, credentials, user_ns, level) == 0) return true;
  __u32 containers = containers_user_namespace(request);
  return containers && lies_outside(above, containers);
}

INLINE bool is_acting_for_overlay(struct request* request) {
  return has_borrowed_credentials() && has_mounters_credentials(request);
}

// For an `exec`, crun tries to give the command its streams, which may be the host's files. It goes on only
// after EPERM.
INLINE bool is_containers_chown(struct request* request) {
  return request->flags & CHANGES_OWNER && containers_user_namespace(request);
}

// Usually that is the host's /dev/null, which is no violation.
GLOBAL int gives_device_away(struct request* request, __u64 inode) {
  return containers_user_namespace(request) && S_ISCHR(FIELD(inode, inode, i_mode)) &&
         FIELD(inode, inode, i_sb, s_magic) != DEVPTS_SUPER_MAGIC;
}

INLINE int judge_change(struct request* request, struct dentry* dentry, struct inode* inode) {
  request->flags |= WANTS_WRITE;
  if (!find_layers(request) || is_acting_for_overlay(request)) return 0;
  if (request->flags & CHANGES_OWNER && gives_device_away(request, address_of(inode))) return -EPERM;
  if (inode && request->sandboxes && pending_copy(dentry, inode)) return -EACCES;
  if (inode && !has_other_names(dentry, inode) &&
      is_plainly_allowed(request, dentry, inode->i_mode, PLAIN_CHANGE))
    return 0;
  if (is_noted_lower_inode(address_of(inode))) return 0;
  describe_inode(request, &request->subject, dentry, inode);
  int result = adopt_if_allowed(enforce_or_wait(request, judge_use), request, dentry, inode);
  if (!result) note_lower_inode(address_of(inode));
  return result == -EACCES && is_containers_chown(request) ? -EPERM : result;
}

INLINE int change(struct dentry* dentry, struct inode* inode, enum cordon_op op, __u32 flags) {
  struct request request = {.op = op, .target = CORDON_TARGET_PATH, .flags = flags};
  return judge_change(&request, dentry, inode);
}

INLINE int change_metadata(struct dentry* dentry) {
  return change(dentry, dentry->d_inode, CORDON_OP_ATTR, CHANGES_METADATA);
}

INLINE int set_attributes(struct dentry* dentry, struct iattr* attributes) {
  unsigned int changes = attributes->ia_valid;
  // Truncating through a descriptor was judged when that was opened.
  if (changes & ATTR_FILE && changes & ATTR_SIZE) {
    if (dentry->d_sb->s_magic == ECRYPTFS_SUPER_MAGIC)
      note_lower_inode((__u64)BPF_CORE_READ(dentry, d_inode));
    return 0;
  }
  return change(dentry, dentry->d_inode, changes & ATTR_SIZE ? CORDON_OP_WRITE : CORDON_OP_ATTR,
                (changes & (ATTR_MODE | ATTR_UID | ATTR_GID) ? CHANGES_METADATA : 0) |
                    (changes & ATTR_UID ? CHANGES_OWNER : 0));
}

// The loader picks one of these two by the hook's arguments.
SEC("lsm/inode_setattr")
int BPF_PROG(inode_setattr, struct dentry* dentry, struct iattr* attributes) {
  return set_attributes(dentry, attributes);
}

SEC("lsm/inode_setattr")
int BPF_PROG(inode_setattr_idmap, void* idmap, struct dentry* dentry, struct iattr* attributes) {
  return set_attributes(dentry, attributes);
}

SEC("lsm/inode_setxattr")
int BPF_PROG(inode_setxattr, void* idmap, struct dentry* dentry) { return change_metadata(dentry); }

// Programs keep data in user attributes. The others are metadata, which `ls -l` asks for.
SEC("lsm/inode_getxattr")
int BPF_PROG(inode_getxattr, struct dentry* dentry, const char* attribute) {
  char name[sizeof("user.overlay.")] = {};
  bool is_known = bpf_probe_read_kernel_str(name, sizeof(name), attribute) > 0;
  if (is_known && !STARTS_WITH(name, "user."))
    return IS_NAMED(name, CORDON_OWN_ATTRIBUTE) && is_some_sandboxes(dentry, dentry->d_inode) ? -EEXIST : 0;
  struct request request = {.op = CORDON_OP_READ, .target = CORDON_TARGET_PATH, .flags = WANTS_READ};
  if (!find_layers(&request) || is_acting_for_overlay(&request)) return 0;
  // An overlay mounted without root keeps its own notes there.
  if (has_borrowed_credentials() && IS_NAMED(name, "user.overlay.")) return 0;
  describe(&request, &request.subject, dentry);
  return enforce_or_wait(&request, judge_use);
}

SEC("lsm/inode_removexattr")
int BPF_PROG(inode_removexattr, void* idmap, struct dentry* dentry) { return change_metadata(dentry); }

SEC("lsm/inode_set_acl")
int BPF_PROG(inode_set_acl, void* idmap, struct dentry* dentry) { return change_metadata(dentry); }

SEC("lsm/inode_remove_acl")
int BPF_PROG(inode_remove_acl, void* idmap, struct dentry* dentry) { return change_metadata(dentry); }

SEC("lsm/inode_file_setattr")
int BPF_PROG(inode_file_setattr, struct dentry* dentry) { return change_metadata(dentry); }

// These only ask, or write through a descriptor that is already writable.
INLINE bool is_harmless_on_files(unsigned int command) {
  if (_IOC_TYPE(command) == 'T') return true;  // isatty() and the FIO family
  return command == FS_IOC_GETFLAGS || command == FS_IOC32_GETFLAGS || command == FS_IOC_FSGETXATTR ||
         command == FS_IOC_GETVERSION || command == FS_IOC32_GETVERSION || command == FS_IOC_FIEMAP ||
         command == FIGETBSZ || command == FICLONE || command == FICLONERANGE;
}

// Filesystems offer ioctls that make snapshots, swap contents or set labels, all past the path hooks.
INLINE int control(struct file* file, unsigned int command) {
  // One request for all cases, or the stack would not hold them.
  struct request request = {.op = CORDON_OP_ATTR, .target = CORDON_TARGET_PATH, .flags = CHANGES_METADATA};
  unsigned short mode = file->f_inode->i_mode;
  if (command == FS_IOC_SETFLAGS || command == FS_IOC32_SETFLAGS || command == FS_IOC_FSSETXATTR) {
    // Where inode_file_setattr exists it judges these again, with the same result.
    return judge_change(&request, file->f_path.dentry, file->f_inode);
  }
  if (command == FIOASYNC) return ask_for_signals(&request, file);
  // Typing into a terminal, changing its line discipline, or choosing who gets SIGIO reaches processes
  // outside.
  bool reaches_out = command == TIOCSTI || command == TIOCLINUX || command == TIOCSETD ||
                     command == FIOSETOWN || command == SIOCSPGRP;
  if (!reaches_out) {
    if ((!S_ISREG(mode) && !S_ISDIR(mode)) || is_harmless_on_files(command)) return 0;
    if (has_no_path((__u64)BPF_CORE_READ(file, f_path.dentry))) return 0;
  }
  request.op = CORDON_OP_IOCTL;
  request.number = command;
  request.subject.address = (__u64)BPF_CORE_READ(file, f_path.dentry);
  return refuse(&request);
}

SEC("lsm/file_ioctl")
int BPF_PROG(file_ioctl, struct file* file, unsigned int command) { return control(file, command); }

SEC("lsm/file_ioctl_compat")
int BPF_PROG(file_ioctl_compat, struct file* file, unsigned int command) { return control(file, command); }
