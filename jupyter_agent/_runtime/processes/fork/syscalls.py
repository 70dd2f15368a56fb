"""The system calls that the copy may make. Any other fails, also one that Linux gains later.

Landlock decides which paths the calls on files may touch. It does not cover a file's mode, owner,
times or attributes, nor sockets of every kind, nor other processes, so those calls are left out.
"""

import errno
import fcntl
import os
import socket
import termios

import pyseccomp
from pyseccomp import ALLOW, EQ, ERRNO, GE, LT, MASKED_EQ, Arg

_ALLOWED = """
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek sendfile close
    copy_file_range dup dup2 dup3 pipe pipe2 eventfd eventfd2 ftruncate fsync fdatasync fadvise64
    readahead flock stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2
    readlink readlinkat getdents getdents64 getcwd chdir fchdir umask creat mkdir mkdirat rmdir
    unlink unlinkat rename renameat renameat2
    brk mmap munmap mremap mprotect msync mincore membarrier get_mempolicy
    futex futex_waitv set_robust_list set_tid_address rseq arch_prctl sched_yield getcpu
    sched_getaffinity sched_get_priority_max sched_get_priority_min exit exit_group
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait
    epoll_pwait2 timerfd_create timerfd_settime timerfd_gettime restart_syscall
    sendto recvfrom getsockname getpeername getsockopt shutdown
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending sigaltstack alarm setitimer getitimer
    nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times getrusage
    getpid getppid gettid getuid geteuid getgid getegid getgroups getresuid getresgid getrlimit
    uname sysinfo getrandom
"""
_FALL_BACK = {"clone3": errno.ENOSYS, "openat2": errno.ENOSYS, "fallocate": errno.EOPNOTSUPP}
"""With these errors, the C library does the same by calls that can be checked."""
# Not those that send signals, as F_SETOWN does, or that take a lease on a file.
_FCNTL = (
    *(fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL),
    *(fcntl.F_SETFL, fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLKW),
)
_IOCTL = (termios.FIONREAD, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX)
_CLONE_THREAD = 0x10000
_SET_AND_GET_NAME = (15, 16)
_MADV_HWPOISON = 100
_SOCKET_KIND = 0xF


def restrict() -> None:
    rules, own = pyseccomp.SyscallFilter(ERRNO(errno.EPERM)), os.getpid()

    def add(name: str, *conditions: Arg, action: int = ALLOW) -> None:
        # Not every architecture has every call, and an old libseccomp lacks the newest names.
        if (number := pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name)) >= 0:
            rules.add_rule(action, number, *conditions)

    for name in _ALLOWED.split():
        add(name)
    for name, error in _FALL_BACK.items():
        add(name, action=ERRNO(error))
    # Before Linux 6.2, Landlock lets a file be emptied that is opened only to read.
    for name, flags in (("open", 1), ("openat", 2)):
        add(name, Arg(flags, MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            add(name, Arg(flags, MASKED_EQ, os.O_ACCMODE, mode))
    add("clone", Arg(0, MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    for name in ("kill", "tgkill"):
        add(name, Arg(0, EQ, own))
    for name in ("sched_setaffinity", "sched_getparam", "sched_getscheduler"):
        add(name, Arg(0, EQ, 0))
    add("prlimit64", Arg(0, EQ, 0), Arg(2, EQ, 0))
    # asyncio wakes itself through a pair. A pair for datagrams could send to any address.
    add(
        "socketpair",
        Arg(0, EQ, socket.AF_UNIX),
        Arg(1, MASKED_EQ, _SOCKET_KIND, socket.SOCK_STREAM),
    )
    add("madvise", Arg(2, LT, _MADV_HWPOISON))
    add("madvise", Arg(2, GE, _MADV_HWPOISON), action=ERRNO(errno.EINVAL))
    for name, place, values in (
        ("fcntl", 1, _FCNTL),
        ("ioctl", 1, _IOCTL),
        ("prctl", 0, _SET_AND_GET_NAME),
    ):
        for value in values:
            add(name, Arg(place, EQ, value))
    rules.load()
