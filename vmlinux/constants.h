// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Kernel constants that BTF does not carry. Each has the same value in Linux 6.1, 6.12 and 7.3.
#pragma once

#include <asm/ioctls.h>
#include <linux/capability.h>
#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/sched.h>
#include <linux/stat.h>

#define FMODE_READ 0x1
#define FMODE_WRITE 0x2
#define FMODE_CREATED 0x100000
#ifndef F_SETDELEG
#define F_SETDELEG (F_LINUX_SPECIFIC_BASE + 16)
#endif
#define OPEN_FOR_EXEC 0x20  // __FMODE_EXEC, kept in f_flags

#define ATTR_MODE 0x1
#define ATTR_UID 0x2
#define ATTR_GID 0x4
#define ATTR_SIZE 0x8
#define ATTR_FILE 0x2000

#define S_ENCRYPTED (1 << 14)
#define S_CASEFOLD 0x8000
#define SB_KERNMOUNT 0x400000
#define SB_NOUSER 0x80000000
#define MNT_INTERNAL 0x4000
#define MNT_NS_INTERNAL ((void*)-EINVAL)
#define MQUEUE_MAGIC 0x19800202

#define EAGAIN 11
#define EINPROGRESS 115
#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define SA_RESTART 0x10000000
#define JOBCTL_STOP_PENDING (1UL << 17)
#define SIGCONT 18
#define SIGSTOP 19
#define SIGTSTP 20
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_SIGNALED 0x400
#define MAY_EXEC 0x1
#define MAY_WRITE 0x2
#define MAY_ACCESS 0x10
#define I_CTIME_QUERIED 0x80000000U

#define PTRACE_MODE_ATTACH 0x2
#define PTRACE_MODE_NOAUDIT 0x4
#define PERF_SECURITY_CPU 1
#define CAP_OPT_NOAUDIT 0x2
#define LSM_PRLIMIT_WRITE 0x2

#define AF_UNSPEC 0
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define AF_NETLINK 16
#define AF_RDS 21
#define AF_TIPC 30
#define AF_RXRPC 33
#define AF_VSOCK 40
#define AF_SMC 43
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define SOCK_RAW 3
#define NETLINK_ROUTE 0
#define NETLINK_AUDIT 9
#define IPPROTO_IP 0
#define IPPROTO_ICMP 1
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define IPPROTO_IPV6 41
#define IPPROTO_ICMPV6 58
#define IP_TRANSPARENT 19
#define IPV6_TRANSPARENT 75
#define IP_ADD_MEMBERSHIP 35
#define IP_ADD_SOURCE_MEMBERSHIP 39
#define MCAST_JOIN_GROUP 42
#define MCAST_JOIN_SOURCE_GROUP 46
#define IPV6_ADD_MEMBERSHIP 20
#define MSG_FASTOPEN 0x20000000
#define SOL_SOCKET 1
#define SO_BINDTOIFINDEX 62
#define FIOSETOWN 0x8901
#define SIOCSPGRP 0x8902
#define LOOPBACK_IFINDEX 1
#define INADDR_LOOPBACK 0x7f000001U
