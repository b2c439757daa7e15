// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Hooks for opening, running, creating, removing and moving files.
#pragma once

#include "ecryptfs.h"
#include "move_verdicts.h"
#include "report.h"
#include "short_way.h"

// Overlayfs opens the file of a layer after the hook has judged the overlay's own.
INLINE bool is_overlay_backing(struct file* file) {
  if (BPF_CORE_READ(file, f_inode) != BPF_CORE_READ(file, f_path.dentry, d_inode)) {
    return BPF_CORE_READ(file, f_path.dentry, d_sb, s_magic) == OVERLAYFS_SUPER_MAGIC;
  }
  __u64 mount = (__u64)BPF_CORE_READ(file, f_path.mnt) - OFFSET_OF(mount, mnt);
  return FIELD(mount, mount, mnt_ns) == MNT_NS_INTERNAL &&
         !(FIELD(mount, mount, mnt.mnt_flags) & MNT_INTERNAL);
}

INLINE bool has_borrowed_credentials(void) {
  struct task_struct* task = bpf_get_current_task_btf();
  return task->cred != task->real_cred;
}

// mq_open passes its caller's flags on unchecked, so the flag alone proves nothing.
INLINE bool is_new_and_unnamed(struct file* file) {
  return file->f_flags & __O_TMPFILE && !BPF_CORE_READ(file, f_inode, i_nlink) &&
         BPF_CORE_READ(file, f_inode, i_sb, s_magic) != MQUEUE_MAGIC;
}

// Those that some sandbox has opened with no right to list them.
MAP(unlisted_folders, BPF_MAP_TYPE_INODE_STORAGE, int, __u8, 0, BPF_F_NO_PREALLOC);

SEC("lsm/file_open")
int BPF_PROG(file_open, struct file* file) {
  struct note note = note_on(bpf_get_current_cgroup_id());
  if (says_no_layer(note) && !(file->f_mode & FMODE_WRITE)) return 0;
  struct request request = {.target = CORDON_TARGET_PATH};
  bool is_covered = find_layers_by(&request, note);
  if (!request.sandboxes && (file->f_mode & (FMODE_WRITE | FMODE_CREATED)) == FMODE_WRITE)
    disown(file->f_path.dentry, file->f_inode);
  if (!is_covered) return 0;
  if (has_borrowed_credentials() && is_overlay_backing(file)) return 0;

  // path_mknod has judged a new file, but O_TMPFILE passes no such hook.
  bool is_created = file->f_mode & FMODE_CREATED && could_be_new(file->f_inode);
  if (is_created || is_new_and_unnamed(file)) {
    if (request.sandboxes) mark_created(&request, file->f_path.dentry, file->f_inode, BY_OWNER);
    if (is_created) return 0;
  }
  // O_TRUNC truncates even when reading, and access mode 3 gives a descriptor for ioctls.
  if ((file->f_flags & O_ACCMODE) != O_WRONLY) request.flags |= WANTS_READ;
  if (file->f_flags & (O_ACCMODE | O_TRUNC)) request.flags |= WANTS_WRITE;
  request.op = request.flags & WANTS_WRITE ? CORDON_OP_WRITE : CORDON_OP_READ;
  if (file->f_flags & OPEN_FOR_EXEC) request.op = CORDON_OP_EXEC;
  bool changes = request.flags & WANTS_WRITE;
  if (changes && pending_copy(file->f_path.dentry, file->f_inode) && request.sandboxes) return -EACCES;
  if (!(changes && has_other_names(file->f_path.dentry, file->f_inode)) &&
      is_plainly_allowed(&request, file->f_path.dentry, file->f_inode->i_mode,
                         changes ? PLAIN_CHANGE : PLAIN_READ))
    return 0;
  int purpose = purpose_of_open(address_of(file));
  if (purpose == FOR_ECRYPTFS) return 0;
  if (purpose == FOR_THE_KERNEL) request.flags |= SILENT;
  describe_file(&request, file);
  request.flags |= OPENS;
  int result = enforce_or_wait(&request, judge_use);
  if (!result && request.flags & UNLISTED &&
      !bpf_inode_storage_get(&unlisted_folders, file->f_inode, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE))
    return -EACCES;
  return adopt_if_allowed(result, &request, file->f_path.dentry, file->f_inode);
}

// The kernel calls this for every read and write on the machine, and for a listing.
SEC("lsm/file_permission")
int BPF_PROG(file_permission, struct file* file) {
  if (!S_ISDIR(file->f_inode->i_mode) || !bpf_inode_storage_get(&unlisted_folders, file->f_inode, NULL, 0))
    return 0;
  struct request request = {.op = CORDON_OP_READ, .target = CORDON_TARGET_PATH, .flags = WANTS_READ};
  if (!find_layers(&request) || (has_borrowed_credentials() && is_overlay_backing(file))) return 0;
  describe_file(&request, file);
  return enforce_or_wait(&request, judge_use);
}

// Runs for a script and again for its interpreter.
SEC("lsm/bprm_check_security")
int BPF_PROG(exec, struct linux_binprm* program) {
  struct request request = {.op = CORDON_OP_EXEC, .target = CORDON_TARGET_PATH};
  if (!find_layers(&request)) return 0;
  if (is_plainly_allowed(&request, program->file->f_path.dentry, S_IFREG, PLAIN_RUN)) return 0;
  describe_file(&request, program->file);
  return enforce(&request, judge_exec);
}

INLINE int judge_nothing(struct request* request, __u32 index) { return CORDON_ALLOWED; }

// By now the exec cannot fail, and the arguments are the kernel's copy, which no other thread can forge.
SEC("lsm/bprm_committed_creds")
int BPF_PROG(exec_done, struct linux_binprm* program) {
  struct request request = {.op = CORDON_OP_EXEC, .target = CORDON_TARGET_PATH, .flags = RECORDS};
  if (!find_layers(&request)) return 0;
  request.subject.address = (__u64)BPF_CORE_READ(program, file, f_path.dentry);
  request.arguments = program->p;
  request.number = program->argc;
  enforce(&request, judge_nothing);
  return 0;
}

// A watch on a folder reveals the names in it.
SEC("lsm/path_notify")
int BPF_PROG(path_notify, const struct path* path) {
  struct request request = {.op = CORDON_OP_READ, .target = CORDON_TARGET_PATH, .flags = WANTS_READ};
  if (!find_layers(&request)) return 0;
  describe(&request, &request.subject, path->dentry);
  return enforce_or_wait(&request, judge_use);
}

// 0 for a new name.
INLINE __u32 mode_of(struct dentry* dentry) {
  struct inode* inode = dentry->d_inode;
  return exists(inode) ? inode->i_mode : 0;
}

INLINE int create(struct dentry* dentry, __u32 type) {
  struct request request = {.op = CORDON_OP_CREATE, .target = CORDON_TARGET_PATH, .detail = type};
  if (!find_layers(&request)) return 0;
  bool is_plain = is_plainly_allowed(&request, dentry, mode_of(dentry), PLAIN_CHANGE);
  // file_open marks what an open creates, a moment later. That will do where ownership decides nothing.
  if (is_plain && type == S_IFREG && is_in_open_call()) return 0;
  if (!is_plain) describe_with_folder(&request, &request.subject, dentry);
  int result = is_plain ? 0 : enforce_or_wait(&request, judge_create);
  if (request.flags & UNOWNED) forget_promise(dentry);
  if (!result && request.sandboxes && !(request.flags & UNOWNED)) promise_creation(dentry, type);
  return result;
}

SEC("lsm/path_mknod")
int BPF_PROG(path_mknod, const struct path* folder, struct dentry* dentry, unsigned short mode) {
  __u32 type = mode & S_IFMT ? mode & S_IFMT : S_IFREG;
  // `>/dev/stdout` asks this of /proc/self/fd/1, where nothing can be created anyway.
  if (dentry->d_sb->s_magic == PROC_SUPER_MAGIC) return 0;
  return create(dentry, type);
}

SEC("lsm/path_mkdir")
int BPF_PROG(path_mkdir, const struct path* folder, struct dentry* dentry) { return create(dentry, S_IFDIR); }

SEC("lsm/path_symlink")
int BPF_PROG(path_symlink, const struct path* folder, struct dentry* dentry) {
  return create(dentry, S_IFLNK);
}

SEC("lsm/d_instantiate")
int BPF_PROG(d_instantiate, struct dentry* dentry, struct inode* inode) {
  unsigned long magic = inode->i_sb->s_magic;
  if (magic == SOCKFS_MAGIC || magic == PIPEFS_MAGIC) return 0;
  forget_path(dentry);
  // Terminals and message queues are born without a path hook, and are never looked up from a disk.
  bool for_this_run = magic == DEVPTS_SUPER_MAGIC || magic == MQUEUE_MAGIC;
  if (!keeps_promise(dentry, inode) && !for_this_run) return 0;
  struct request request = {};
  if (find_sandboxes(&request)) mark_created(&request, dentry, inode, for_this_run ? BY_RUN : BY_OWNER);
  return 0;
}

INLINE int remove_name(struct dentry* dentry) {
  struct request request = {.op = CORDON_OP_REMOVE, .target = CORDON_TARGET_PATH};
  if (!find_layers(&request)) return 0;
  if (is_plainly_allowed(&request, dentry, mode_of(dentry), PLAIN_CHANGE)) return 0;
  describe(&request, &request.subject, dentry);
  return enforce_or_wait(&request, judge_remove);
}

SEC("lsm/path_unlink")
int BPF_PROG(path_unlink, const struct path* folder, struct dentry* dentry) { return remove_name(dentry); }

SEC("lsm/path_rmdir")
int BPF_PROG(path_rmdir, const struct path* folder, struct dentry* dentry) { return remove_name(dentry); }

// mq_unlink passes no path hook.
SEC("lsm/inode_unlink")
int BPF_PROG(inode_unlink, struct inode* folder, struct dentry* dentry) {
  return folder->i_sb->s_magic == MQUEUE_MAGIC ? remove_name(dentry) : 0;
}

INLINE int move(enum cordon_op op, struct dentry* from, struct dentry* to, __u8 flags) {
  struct request request = {.op = op, .target = CORDON_TARGET_PATH, .flags = flags};
  bool is_covered = find_layers(&request);
  if (op == CORDON_OP_LINK && !request.sandboxes) disown(from, from->d_inode);
  if (!is_covered) return 0;
  // A promise left by a failed creation must not pass to the file that arrives here.
  forget_promise(to);
  describe_with_folder(&request, &request.subject, from);
  describe_with_folder(&request, &request.destination, to);
  if (request.sandboxes && S_ISREG(request.subject.mode)) {
    struct cordon_vetted* copy = pending_copy(from, from->d_inode);
    if (copy && !note_installation(&request, copy)) return -EACCES;
  }
  if (request.sandboxes && flags & EXCHANGES && S_ISREG(request.destination.mode) &&
      pending_copy(to, to->d_inode))
    return -EACCES;
  return adopt_if_allowed(enforce_or_wait(&request, judge_move), &request, from, from->d_inode);
}

SEC("lsm/path_link")
int BPF_PROG(path_link, struct dentry* from, const struct path* folder, struct dentry* to) {
  return move(CORDON_OP_LINK, from, to, 0);
}

SEC("lsm/path_rename")
int BPF_PROG(path_rename, const struct path* from_folder, struct dentry* from, const struct path* to_folder,
             struct dentry* to, unsigned int flags) {
  return move(CORDON_OP_RENAME, from, to, flags & RENAME_EXCHANGE ? EXCHANGES : 0);
}
