/*
 * The system calls of Linux that the layer serves
 *
 * The handler of NAME is linux_NAME, and its number Linux's __NR_NAME. It gets
 * the program's arguments unchecked, and returns what Linux would: a result,
 * or an errno below zero.
 *
 * To add a call, add it here, and write its handler in the folder for its
 * subject. For a use that it does not serve, that returns posix_missing_case().
 * Check it in tests/posix/, which runs on the host too, so that Linux confirms
 * what the test expects. The table in docs/posix.md is made from this file.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_CALLS_H
#define POSIX_CALLS_H

#include "userland/posix/linux.h"

/* X(name, parameters, how it differs from Linux's) */
/* clang-format off */
#define POSIX_TRANSFER_CALLS(X) \
    X(read, (int fd, void *buffer, size_t size), "") \
    X(write, (int fd, const void *data, size_t size), "") \
    X(pread64, (int fd, void *buffer, size_t size, long offset), "") \
    X(pwrite64, (int fd, const void *data, size_t size, long offset), "") \
    X(readv, (int fd, const struct iovec *pieces, unsigned count), "") \
    X(writev, (int fd, const struct iovec *pieces, unsigned count), \
      "Each piece is a write of its own above 4096 bytes in all, or 256 KiB " \
      "to a regular file.") \
    X(preadv, (int fd, const struct iovec *pieces, unsigned count, \
               long offset), "") \
    X(pwritev, (int fd, const struct iovec *pieces, unsigned count, \
                long offset), "As `writev`.") \
    X(lseek, (int fd, long offset, unsigned whence), \
      "No `SEEK_DATA` or `SEEK_HOLE`.") \
    X(sendfile, (int to_fd, int from_fd, long *offset, size_t size), \
      "The source is a regular file.") \
    X(copy_file_range, (int from_fd, long *from_offset, int to_fd, \
                        long *to_offset, size_t size, unsigned flags), "") \
    X(getdents64, (int fd, void *buffer, unsigned size), "")

#define POSIX_DESCRIPTOR_CALLS(X) \
    X(close, (int fd), "") \
    X(dup, (int fd), "") \
    X(dup2, (int fd, int copy), "") \
    X(dup3, (int fd, int copy, unsigned flags), "") \
    X(pipe, (int *ends), "") \
    X(pipe2, (int *ends, unsigned flags), "No `O_DIRECT`.") \
    X(close_range, (unsigned first, unsigned last, unsigned flags), \
      "No `CLOSE_RANGE_UNSHARE`.") \
    X(fcntl, (int fd, unsigned command, uintptr_t word), \
      "Duplication, flags, a process's locks and a pipe's size, which is " \
      "fixed. Other commands give `ENOSYS`.") \
    X(flock, (int fd, unsigned operation), "") \
    X(ioctl, (int fd, unsigned request, void *argument), \
      "The [terminal's](#files-and-the-terminal), `FIONREAD`, `FIONBIO`, " \
      "`FIOCLEX` and `FIONCLEX`. Others give `ENOTTY`.") \
    X(poll, (struct pollfd *entries, unsigned count, int milliseconds), "") \
    X(ppoll, (struct pollfd *entries, unsigned count, struct timespec *time, \
              const sigset_t *mask, size_t mask_size), "") \
    X(select, (int limit, uint64_t *reads, uint64_t *writes, \
               uint64_t *exceptions, LinuxTimeval *time), "") \
    X(pselect6, (int limit, uint64_t *reads, uint64_t *writes, \
                 uint64_t *exceptions, struct timespec *time, \
                 const LinuxMaskArgument *mask), "") \
    X(fadvise64, (int fd, long offset, long size, unsigned advice), \
      "It has no effect.") \
    X(fallocate, (int fd, unsigned mode, long offset, long size), \
      "A mode other than zero gives `EOPNOTSUPP`.") \
    X(sync, (void), "Saves the disk file.") \
    X(syncfs, (int fd), "As `sync`.") \
    X(fsync, (int fd), "As `sync`.") \
    X(fdatasync, (int fd), "As `sync`.")

#define POSIX_PATH_CALLS(X) \
    X(open, (const char *path, unsigned flags, unsigned mode), \
      "As `openat`.") \
    X(creat, (const char *path, unsigned mode), "") \
    X(openat, (int directory, const char *path, unsigned flags, \
               unsigned mode), \
      "No `O_TMPFILE`. `O_PATH` opens for reading. `O_SYNC` is ignored.") \
    X(mkdir, (const char *path, unsigned mode), "") \
    X(mkdirat, (int directory, const char *path, unsigned mode), "") \
    X(mknod, (const char *path, unsigned mode), "As `mknodat`.") \
    X(mknodat, (int directory, const char *path, unsigned mode), \
      "Named pipes and regular files. Others give `EPERM`.") \
    X(rmdir, (const char *path), "") \
    X(unlink, (const char *path), "") \
    X(unlinkat, (int directory, const char *path, unsigned flags), "") \
    X(link, (const char *from, const char *to), "") \
    X(linkat, (int from_directory, const char *from, int to_directory, \
               const char *to, unsigned flags), "No `AT_EMPTY_PATH`.") \
    X(rename, (const char *from, const char *to), "") \
    X(renameat, (int from_directory, const char *from, int to_directory, \
                 const char *to), "") \
    X(renameat2, (int from_directory, const char *from, int to_directory, \
                  const char *to, unsigned flags), \
      "The only flag is `RENAME_NOREPLACE`.") \
    X(symlink, (const char *target, const char *path), "") \
    X(symlinkat, (const char *target, int directory, const char *path), "") \
    X(readlink, (const char *path, char *buffer, int size), "") \
    X(readlinkat, (int directory, const char *path, char *buffer, int size), \
      "") \
    X(chdir, (const char *path), "") \
    X(fchdir, (int fd), "") \
    X(getcwd, (char *buffer, size_t size), "") \
    X(umask, (unsigned mask), "")

#define POSIX_ATTRIBUTE_CALLS(X) \
    X(stat, (const char *path, struct stat *result), "") \
    X(lstat, (const char *path, struct stat *result), "") \
    X(fstat, (int fd, struct stat *result), "") \
    X(newfstatat, (int directory, const char *path, struct stat *result, \
                   unsigned flags), "") \
    X(statx, (int directory, const char *path, unsigned flags, \
              unsigned wanted, struct statx *result), \
      "The fields of `stat`.") \
    X(statfs, (const char *path, struct statfs *result), "") \
    X(fstatfs, (int fd, struct statfs *result), "") \
    X(access, (const char *path, unsigned wanted), "") \
    X(faccessat, (int directory, const char *path, unsigned wanted), "") \
    X(faccessat2, (int directory, const char *path, unsigned wanted, \
                   unsigned flags), "") \
    X(chmod, (const char *path, unsigned mode), "") \
    X(fchmod, (int fd, unsigned mode), "") \
    X(fchmodat, (int directory, const char *path, unsigned mode), "") \
    X(chown, (const char *path, unsigned user, unsigned group), "") \
    X(lchown, (const char *path, unsigned user, unsigned group), "") \
    X(fchown, (int fd, unsigned user, unsigned group), "") \
    X(fchownat, (int directory, const char *path, unsigned user, \
                 unsigned group, unsigned flags), "") \
    X(utimensat, (int directory, const char *path, \
                  const struct timespec *times, unsigned flags), \
      "Times are limited to the years 1678 to 2261.") \
    X(truncate, (const char *path, long size), "") \
    X(ftruncate, (int fd, long size), "")

#define POSIX_MEMORY_CALLS(X) \
    X(brk, (uint64_t address), "") \
    X(mmap, (uint64_t address, uint64_t size, unsigned protection, \
             unsigned flags, int fd, long offset), \
      "Flags that only tune it, such as `MAP_POPULATE`, are ignored. Without " \
      "a pager, a private mapping of a file is a copy, and a shared one " \
      "gives `ENODEV`.") \
    X(munmap, (uint64_t address, uint64_t size), "") \
    X(mremap, (uint64_t address, uint64_t size, uint64_t new_size, \
               unsigned flags, uint64_t new_address), \
      "No `MREMAP_DONTUNMAP`, and no old size of zero. Without a pager, what " \
      "is added is all zeros.") \
    X(mprotect, (uint64_t address, uint64_t size, unsigned protection), \
      "Without a pager, it checks the range and takes no access away.") \
    X(msync, (uint64_t address, uint64_t size, unsigned flags), \
      "`MS_SYNC` is as `sync`.") \
    X(madvise, (uint64_t address, uint64_t size, int advice), \
      "`MADV_DONTNEED`, which gives `ENOSYS` without a pager. Mere hints, " \
      "`MADV_FREE` among them, have no effect. Others give `EINVAL`.")

#define POSIX_TIME_CALLS(X) \
    X(clock_gettime, (int clock, struct timespec *result), "") \
    X(clock_getres, (int clock, struct timespec *result), "") \
    X(gettimeofday, (LinuxTimeval *result, struct timezone *zone), "") \
    X(time, (long *result), "") \
    X(nanosleep, (const struct timespec *duration, struct timespec *left), \
      "") \
    X(clock_nanosleep, (int clock, unsigned flags, \
                        const struct timespec *time, struct timespec *left), \
      "") \
    X(alarm, (unsigned seconds), "") \
    X(getitimer, (int which, struct itimerval *result), "As `setitimer`.") \
    X(setitimer, (int which, const struct itimerval *timer, \
                  struct itimerval *old), \
      "The timers of CPU time give `ENOSYS`.") \
    X(times, (struct tms *result), "") \
    X(getrusage, (int who, struct rusage *result), \
      "Fills in the user time only.")

#define POSIX_SIGNAL_CALLS(X) \
    X(rt_sigaction, (int signal, const struct sigaction *action, \
                     struct sigaction *old, size_t set_size), "") \
    X(rt_sigreturn, (void), "") \
    X(sigaltstack, (const stack_t *stack, stack_t *old), \
      "No `SS_AUTODISARM`.") \
    X(pause, (void), "") \
    X(rt_sigsuspend, (const sigset_t *set, size_t set_size), "") \
    X(rt_sigtimedwait, (const sigset_t *set, siginfo_t *result, \
                        const struct timespec *limit, size_t set_size), "") \
    X(rt_sigprocmask, (int how, const sigset_t *set, sigset_t *old, \
                       size_t set_size), "") \
    X(rt_sigpending, (sigset_t *set, size_t set_size), "") \
    X(tkill, (int thread, int signal), \
      "Gives `ENOSYS` for another process or a stop.") \
    X(tgkill, (int process, int thread, int signal), "As `tkill`.")

#define POSIX_THREAD_CALLS(X) \
    X(clone, (unsigned long flags, uint64_t stack, int *parent_id, \
              int *child_id, uint64_t tls), \
      "A thread shares all that `pthread_create` asks for, and a process " \
      "[nothing](#fork-and-exec). Other " \
      "combinations give `EINVAL`.") \
    X(exit, (int status), "") \
    X(gettid, (void), "The first thread has the id of the process.") \
    X(set_tid_address, (int *address), "") \
    X(futex, (const uint32_t *word, int operation, uint32_t value, \
              uint64_t limit, const uint32_t *other, uint32_t last), \
      "Waiting, waking and requeueing. Bit sets that choose, " \
      "`FUTEX_WAKE_OP` and priority inheritance give `ENOSYS`.")

#define POSIX_PROCESS_CALLS(X) \
    X(exit_group, (int status), "") \
    X(getpid, (void), "The id of the VPE.") \
    X(arch_prctl, (int operation, uint64_t address), \
      "The FS base. Other operations give `EINVAL`.") \
    X(prctl, (int operation, char *name), \
      "The name of the thread. Other operations give `EINVAL`.") \
    X(sched_setaffinity, (int process, unsigned size, const uint8_t *mask), \
      "The mask must hold the one core. Gives `ENOSYS` for another process.") \
    X(sched_getaffinity, (int process, unsigned size, uint64_t *mask), \
      "One core.") \
    X(sched_yield, (void), \
      "Yields to a thread, or else to programs of the same priority.") \
    X(getpriority, (int which, int who), \
      "Gives `ENOSYS` for another process, a group or a user.") \
    X(setpriority, (int which, int who, int nice), \
      "As `getpriority`. A higher priority gives `EACCES`.") \
    X(uname, (struct new_utsname *result), "") \
    X(sysinfo, (struct sysinfo *result), \
      "The uptime, and the pager's memory or else the program's own.") \
    X(getrandom, (void *buffer, size_t size, unsigned flags), "")

#define POSIX_FAMILY_CALLS(X) \
    X(wait4, (int process, int *status, unsigned options, \
              struct rusage *usage), "The usage is all zeros.") \
    X(waitid, (unsigned type, int id, siginfo_t *result, unsigned options, \
               struct rusage *usage), \
      "As `wait4`. No `P_PIDFD`.") \
    X(kill, (int process, int signal), \
      "Needs [authority](#processes). Gives `ENOSYS` for a stop.") \
    X(getppid, (void), "") \
    X(getpgid, (int process), "") \
    X(getpgrp, (void), "") \
    X(setpgid, (int process, int group), "") \
    X(getsid, (int process), "") \
    X(setsid, (void), "The new session cannot get the terminal.")

#define POSIX_IDENTITY_CALLS(X) \
    X(getuid, (void), "") \
    X(geteuid, (void), "") \
    X(getgid, (void), "") \
    X(getegid, (void), "") \
    X(getresuid, (int *real, int *effective, int *saved), "") \
    X(getresgid, (int *real, int *effective, int *saved), "") \
    X(getgroups, (int room), "") \
    X(setuid, (int user), "Any id but root's gives `EINVAL`.") \
    X(setgid, (int group), "As `setuid`.") \
    X(setreuid, (int real, int effective), "As `setuid`.") \
    X(setregid, (int real, int effective), "As `setuid`.") \
    X(setresuid, (int real, int effective, int saved), "As `setuid`.") \
    X(setresgid, (int real, int effective, int saved), "As `setuid`.") \
    X(setgroups, (int count, const int *groups), \
      "As `setuid`. The list stays empty.") \
    X(getrlimit, (unsigned resource, struct rlimit *result), "") \
    X(setrlimit, (unsigned resource, const struct rlimit *limit), \
      "A higher limit gives `EPERM`, and a lower one `ENOSYS`.") \
    X(prlimit64, (int process, unsigned resource, const struct rlimit *limit, \
                  struct rlimit *result), \
      "As `setrlimit`. Gives `ENOSYS` for another process.")

#define POSIX_PROGRAM_CALLS(X) \
    X(fork, (void), "Needs a pager.") \
    X(vfork, (void), \
      "Needs a pager. The parent sees the child's writes only once that has " \
      "called `execve` or exited.") \
    X(execve, (const char *path, char *const arguments[], \
               char *const environment[]), \
      "Needs a pager. The strings and their pointers may take 512 KiB.") \
    X(execveat, (int directory, const char *path, char *const arguments[], \
                 char *const environment[], unsigned flags), \
      "As `execve`. An empty path, as of `fexecve`, gives `ENOSYS`.")

#define POSIX_CALLS(X) \
    POSIX_TRANSFER_CALLS(X) POSIX_DESCRIPTOR_CALLS(X) POSIX_PATH_CALLS(X) \
    POSIX_FAMILY_CALLS(X) POSIX_IDENTITY_CALLS(X) \
    POSIX_ATTRIBUTE_CALLS(X) POSIX_MEMORY_CALLS(X) POSIX_TIME_CALLS(X) \
    POSIX_SIGNAL_CALLS(X) POSIX_THREAD_CALLS(X) POSIX_PROCESS_CALLS(X) \
    POSIX_PROGRAM_CALLS(X)

#define POSIX_PROTOTYPE(name, parameters, remark) long linux_##name parameters;
POSIX_CALLS(POSIX_PROTOTYPE)
/* clang-format on */

#endif
