/* Preloaded ahead of libfaketime, to mend three faults seen in 0.9.10. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

typedef int sleeper(clockid_t, int, const struct timespec *, struct timespec *);
typedef sem_t *opener(const char *, int, ...);

/* It shifts deadlines on the monotonic clock even when told to leave that clock alone, and Python's time.sleep then
   fails with EINVAL. Such sleeps go straight to the kernel. */
int clock_nanosleep(clockid_t clock, int flags, const struct timespec *until, struct timespec *left) {
    if (clock == CLOCK_REALTIME)
        return ((sleeper *)dlsym(RTLD_NEXT, "clock_nanosleep"))(clock, flags, until, left);
    return syscall(SYS_clock_nanosleep, clock, flags, until, left) ? errno : 0;
}

/* It parses the instant at the first look at the clock, and is hours out if the program has just changed zone, as
   `date -u` does. So take that look before the program starts. */
__attribute__((constructor)) static void parse_instant(void) { time(NULL); }

/* It leaves two files in /dev/shm for a shell or a killed process. Refused its semaphore, it makes neither, and a
   clock that stands still has nothing to share. */
sem_t *sem_open(const char *name, int flags, ...) {
    unsigned mode = 0, value = 0;
    if (strstr(name, "/faketime_sem_") == name) {
        errno = ENOSYS;
        return SEM_FAILED;
    }
    if (flags & O_CREAT) {
        va_list rest;
        va_start(rest, flags);
        mode = va_arg(rest, unsigned);
        value = va_arg(rest, unsigned);
        va_end(rest);
    }
    return ((opener *)dlsym(RTLD_NEXT, "sem_open"))(name, flags, mode, value);
}
