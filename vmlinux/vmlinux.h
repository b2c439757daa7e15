// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The kernel types and fields that the programs use. libbpf finds their real offsets at load time (CO-RE),
// so order and omitted fields do not matter.
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

enum pid_type { PIDTYPE_PID, PIDTYPE_TGID, PIDTYPE_PGID };
enum last_type { LAST_NORM, LAST_ROOT };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct hlist_node {
  struct hlist_node* next;
};
struct hlist_head {
  struct hlist_node* first;
};
struct hlist_bl_node {
  struct hlist_bl_node** pprev;
};

struct qstr {
  __u32 hash;
  __u32 len;
  const unsigned char* name;
};
struct super_block {
  struct user_namespace* s_user_ns;
  __u32 s_dev;
  unsigned long s_flags;
  unsigned long s_magic;
  struct dentry* s_root;
};
typedef struct {
  int counter;
} atomic_t;
typedef struct {
  __u32 val;
} kuid_t;
struct inode {
  unsigned short i_mode;
  kuid_t i_uid;
  unsigned int i_flags;
  struct super_block* i_sb;
  unsigned long i_ino;
  unsigned int i_nlink;
  __u32 i_generation;
  long long i_size;
  atomic_t i_writecount;
  struct hlist_head i_dentry;
  char* i_link;
};
struct timespec64 {
  long long tv_sec;
  long tv_nsec;
};
// Until Linux 6.5, until 6.10, and since.
struct inode___public_time {
  struct timespec64 i_ctime;
};
struct inode___private_time {
  struct timespec64 __i_ctime;  // NOLINT(bugprone-reserved-identifier)
};
struct inode___split_time {
  long long i_ctime_sec;
  __u32 i_ctime_nsec;
};
typedef struct seqcount {
  unsigned int sequence;
} seqcount_t;
typedef struct seqcount_spinlock {
  seqcount_t seqcount;
} seqcount_spinlock_t;
struct dentry {
  seqcount_spinlock_t d_seq;
  void* d_fsdata;
  struct hlist_bl_node d_hash;
  struct dentry* d_parent;
  struct qstr d_name;
  struct inode* d_inode;
  struct super_block* d_sb;
};
// Until Linux 6.13, and since.
struct dentry___inline_name {
  unsigned char d_iname[1];
};
union shortname_store {
  unsigned char string[1];
};
struct dentry___short_name {
  union shortname_store d_shortname;
};
// Newer kernels leave the union unnamed.
struct dentry___named_union {
  union {
    struct hlist_node d_alias;
  } d_u;
};
struct dentry___unnamed_union {
  struct hlist_node d_alias;
};
struct vfsmount {
  int mnt_flags;
};
struct mount {
  struct vfsmount mnt;
  struct mnt_namespace* mnt_ns;
};
struct path {
  struct vfsmount* mnt;
  struct dentry* dentry;
};
struct file {
  struct path f_path;
  struct inode* f_inode;
  unsigned int f_flags;
  unsigned int f_mode;
  const struct cred* f_cred;
};
struct filename {
  const char* name;
};
struct open_flags {
  int open_flag;
  int acc_mode;
};
struct saved {
  struct path link;
};
struct nameidata {
  struct path path;
  struct qstr last;
  struct inode* inode;
  unsigned int depth;
  struct saved* stack;
  struct filename* name;
  struct nameidata* saved;
};
struct nameidata___plain_number {
  int last_type;
};
struct nameidata___named_enum {
  enum last_type last_type;
};
struct fown_struct {
  struct pid* pid;
  enum pid_type pid_type;
};
// Until Linux 6.11, and since.
struct file___holding_owner {
  struct fown_struct f_owner;
};
struct file___pointing_at_owner {
  struct fown_struct* f_owner;
};
struct iattr {
  unsigned int ia_valid;
};
struct proc_inode {
  struct pid* pid;
  struct inode vfs_inode;
};
struct linux_binprm {
  unsigned long p;
  int argc;
  struct file* file;
};

struct kernfs_node {
  __u64 id;
};
struct cgroup {
  int level;
  struct kernfs_node* kn;
  struct cgroup* ancestors[0];
};
struct css_set {
  struct cgroup* dfl_cgrp;
};
struct xa_node {
  unsigned char shift;
  void* slots[64];
};
struct xarray {
  void* xa_head;
};
struct idr {
  struct xarray idr_rt;
};
struct ns_common {
  unsigned int inum;
};
struct pid_namespace {
  struct idr idr;
  struct ns_common ns;
};
struct upid {
  int nr;
  struct pid_namespace* ns;
};
struct pid {
  unsigned int level;
  struct hlist_head tasks[4];
  struct upid numbers[0];
};
typedef struct {
  __u64 val;
} kernel_cap_t;
struct uid_gid_map {
  __u32 nr_extents;
};
struct user_namespace {
  struct uid_gid_map uid_map;
  struct user_namespace* parent;
  int level;
  struct ns_common ns;
};
struct cred {
  kuid_t uid;
  kernel_cap_t cap_effective;
  struct user_namespace* user_ns;
};
struct mm_struct {
  struct file* exe_file;
};
struct sigaction {
  void* sa_handler;
  unsigned long sa_flags;
};
struct k_sigaction {
  struct sigaction sa;
};
struct sighand_struct {
  struct k_sigaction action[64];
};
typedef struct {
  unsigned long sig[1];
} sigset_t;
struct sigpending {
  sigset_t signal;
};
struct signal_struct {
  struct sigpending shared_pending;
};
struct task_struct {
  unsigned int flags;
  unsigned int ptrace;
  unsigned long jobctl;
  struct signal_struct* signal;
  struct sighand_struct* sighand;
  int pid;
  int tgid;
  char comm[16];
  struct mm_struct* mm;
  struct task_struct* real_parent;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  struct hlist_node pid_links[4];
  const struct cred* real_cred;
  const struct cred* cred;
  struct css_set* cgroups;
  struct nameidata* nameidata;
};
struct kallsym_iter {
  unsigned long value;
  char name[1];
  char module_name[1];
};
struct bpf_iter__ksym {
  struct kallsym_iter* ksym;
};
struct kern_ipc_perm {
  int id;
};

struct net {
  struct ns_common ns;
};
typedef struct {
  struct net* net;
} possible_net_t;
struct in6_addr {
  __be32 words[4];
};
struct sock_common {
  __be32 skc_rcv_saddr;
  struct in6_addr skc_v6_rcv_saddr;
  possible_net_t skc_net;
  __u16 skc_num;
  unsigned short skc_family;
  unsigned char skc_state;
  unsigned char skc_reuse : 4;
  unsigned char skc_reuseport : 1;
  unsigned char skc_ipv6only : 1;
};
struct sock_cgroup_data {
  struct cgroup* cgroup;
};
struct sock {
  struct sock_common __sk_common;
  __u8 sk_kern_sock : 1;
  __u16 sk_protocol;
  struct sock_cgroup_data sk_cgrp_data;
  struct socket* sk_socket;
};
struct sk_buff {
  unsigned long _skb_refdst;
};
struct rtable {
  int rt_iif;
};
struct socket {
  struct file* file;
  struct sock* sk;
};
struct msghdr {
  void* msg_name;
  unsigned int msg_flags;
};
struct sockaddr_un {
  char sun_path[108];
};
struct unix_address {
  int len;
  struct sockaddr_un name[0];
};
struct unix_sock {
  struct unix_address* addr;
  struct path path;
  struct sock* peer;
};

#if defined(__TARGET_ARCH_x86)
struct pt_regs {
  unsigned long bx;
  unsigned long dx;
  unsigned long di;
  unsigned long si;
  unsigned long orig_ax;
};
#elif defined(__TARGET_ARCH_arm64)
struct pt_regs {
  __u64 regs[31];
  __u64 orig_x0;
  __s32 syscallno;
};
#endif

#pragma clang attribute pop
