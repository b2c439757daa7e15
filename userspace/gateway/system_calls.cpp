#include "gateway/system_calls.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "host/system_call_filter.h"

namespace cordon {

void restrict_gateway() {
  SystemCallFilter filter;
  filter.allow({SCMP_SYS(read),         SCMP_SYS(write),
                SCMP_SYS(close),        SCMP_SYS(dup3),
                SCMP_SYS(openat2),      SCMP_SYS(fstat),
                SCMP_SYS(newfstatat),   SCMP_SYS(accept),
                SCMP_SYS(accept4),      SCMP_SYS(bind),
                SCMP_SYS(connect),      SCMP_SYS(shutdown),
                SCMP_SYS(recvfrom),     SCMP_SYS(recvmsg),
                SCMP_SYS(sendto),       SCMP_SYS(sendmsg),
                SCMP_SYS(getsockname),  SCMP_SYS(getpeername),
                SCMP_SYS(getsockopt),   SCMP_SYS(setsockopt),
                SCMP_SYS(splice),       SCMP_SYS(pipe2),
                SCMP_SYS(poll),         SCMP_SYS(ppoll),
                SCMP_SYS(epoll_ctl),    SCMP_SYS(epoll_wait),
                SCMP_SYS(epoll_pwait),  SCMP_SYS(timerfd_settime),
                SCMP_SYS(brk),          SCMP_SYS(munmap),
                SCMP_SYS(mremap),       SCMP_SYS(madvise),
                SCMP_SYS(futex),        SCMP_SYS(getrandom),
                SCMP_SYS(getpid),       SCMP_SYS(clock_gettime),
                SCMP_SYS(gettimeofday), SCMP_SYS(restart_syscall),
                SCMP_SYS(exit_group)});
  filter.allow_if(SCMP_SYS(mmap), {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0});
  filter.allow_with(SCMP_SYS(socket), 0, {AF_INET, AF_INET6, AF_NETLINK, AF_UNIX});
  filter.allow_with(SCMP_SYS(socketpair), 0, {AF_UNIX});
  filter.allow_with(SCMP_SYS(ioctl), 1, {FIONBIO, FIONREAD, SIOCGIFINDEX});
  filter.install();
}

}  // namespace cordon
