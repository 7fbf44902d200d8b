/* Keyhole's file client for C, and for whatever binds to C.
 *
 * A function that can fail returns a negative errno value; keyhole_last_error() then has the cause
 * and the remedy. A client and its files are for one thread at a time. The client works only inside
 * these functions, and that includes the timer of registration=fmr, until keyhole_fd() gives it a
 * thread of its own. By version 4, a thread also does its work whenever the program has hardly used
 * it for a tenth of a second or two, so that its lease is renewed.
 *
 * In a forked child, an inherited client fails with ECHILD, and disconnecting it does nothing.
 *
 * A path starts at the URL's, unless it is absolute on the server. */

#ifndef KEYHOLE_CLIENT_KEYHOLE_H
#define KEYHOLE_CLIENT_KEYHOLE_H

#include <stddef.h>
#include <stdint.h>

#include "keyhole/version.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* NOLINTBEGIN(readability-identifier-naming): these are C's conventions */

typedef struct keyhole_client keyhole_client;
typedef struct keyhole_file keyhole_file;
typedef struct keyhole_memory keyhole_memory;

/* The message of this thread's latest failure, a completion's included. Valid until the next. */
const char* keyhole_last_error(void);

/* Connects and mounts. `options` are as for `keyhole -o`, and may be NULL. */
int keyhole_connect(const char* url, const char* options, keyhole_client** client);
/* Requests in flight are dropped, and their memory is safe once this returns. Unregister memory
 * first. Files may still be closed afterwards. */
void keyhole_disconnect(keyhole_client* client);

/* Gives the version of NFS, the fabric, the strategy and each counter, by the names that `keyhole
 * --stats` uses. With several paths, each comes as "path": its server, its state, its strategy and
 * its share. */
typedef void keyhole_statistic_visitor(void* context, const char* name, const char* value);
int keyhole_statistics(keyhole_client* client, keyhole_statistic_visitor* visit, void* context);

/* Promises that the memory stays mapped, so that it is registered only once. Any other memory works
 * too, at a cost for each I/O. Unregister it only when no request on it is in flight. */
int keyhole_register(keyhole_client* client, void* start, size_t size, keyhole_memory** memory);
void keyhole_unregister(keyhole_memory* memory);

enum keyhole_open_flags {
  KEYHOLE_CREATE = 1,    /* with `mode`, to which no umask applies, unless it exists */
  KEYHOLE_EXCLUSIVE = 2, /* with KEYHOLE_CREATE: fail with EEXIST if it does */
};

struct keyhole_time {
  int64_t seconds;
  int64_t nanoseconds;
};

struct keyhole_attributes {
  uint32_t mode; /* with the type, as in st_mode */
  uint32_t links;
  uint32_t uid;
  uint32_t gid;
  uint64_t size;
  uint64_t used;
  uint64_t inode;
  struct keyhole_time accessed;
  struct keyhole_time modified;
  struct keyhole_time changed;
  uint64_t filesystem;
  uint32_t device_major; /* these two of a device's node */
  uint32_t device_minor;
  uint64_t reserved[4]; /* zero, until a later release gives them a meaning */
};

/* Follows links. NFS checks permissions at each use, so there is no mode to open a file in. */
int keyhole_open(keyhole_client* client, const char* path, unsigned flags, uint32_t mode,
                 keyhole_file** file);
/* The same, but a relative path starts at `folder`. */
int keyhole_open_at(keyhole_file* folder, const char* path, unsigned flags, uint32_t mode,
                    keyhole_file** file);
/* It gives up the file's locks, and does not sync. Requests on the file that are in flight go on,
 * but one for a lock fails with EBADF when that would be granted. */
void keyhole_close(keyhole_file* file);

int keyhole_stat(keyhole_file* file, struct keyhole_attributes* attributes);
int keyhole_truncate(keyhole_file* file, uint64_t size);

int keyhole_mkdir(keyhole_client* client, const char* path, uint32_t mode);
/* As `mkdir -p`: it makes the folders above too, and one that exists will do. */
int keyhole_mkdirs(keyhole_client* client, const char* path, uint32_t mode);
int keyhole_rmdir(keyhole_client* client, const char* path);
int keyhole_unlink(keyhole_client* client, const char* path);
int keyhole_rename(keyhole_client* client, const char* from, const char* to);

/* `attributes` is NULL for an entry that the server will not look up. Returning anything but 0 ends
 * the listing, and keyhole_list() then returns that. */
typedef int keyhole_entry_visitor(void* context, const char* name,
                                  const struct keyhole_attributes* attributes);
int keyhole_list(keyhole_file* directory, keyhole_entry_visitor* visit, void* context);

/* These return the bytes moved, which are fewer only for a read that meets the end of the file.
 * The write is stable when it returns. */
int64_t keyhole_read(keyhole_file* file, uint64_t offset, void* data, size_t size);
int64_t keyhole_write(keyhole_file* file, uint64_t offset, const void* data, size_t size);

/* As KEYHOLE_SYNC, below. */
int keyhole_sync(keyhole_file* file);

enum keyhole_lock_type { KEYHOLE_UNLOCK = 0, KEYHOLE_SHARED_LOCK = 1, KEYHOLE_EXCLUSIVE_LOCK = 2 };
enum keyhole_lock_flags { KEYHOLE_WAIT = 1 };

struct keyhole_lock {
  uint32_t type;
  uint32_t flags;
  uint64_t offset;
  uint64_t length; /* 0 for all that follows */
};

/* As F_OFD_SETLK, or with KEYHOLE_WAIT as F_OFD_SETLKW: each keyhole_file is an owner of locks. It
 * fails with EAGAIN if another is in the way, and with ENOLCK by version 3. If the server loses the
 * file's locks, its reads, writes and locks fail with EIO until it has unlocked them all. */
int keyhole_set_lock(keyhole_file* file, const struct keyhole_lock* lock);
/* As F_OFD_GETLK: gives a lock that is in the way, or else the type KEYHOLE_UNLOCK. */
int keyhole_test_lock(keyhole_file* file, struct keyhole_lock* lock);

struct keyhole_path_request {
  const char* path;
  uint32_t flags; /* these two as for keyhole_open() */
  uint32_t mode;
  keyhole_file* file; /* these two are results */
  struct keyhole_attributes attributes;
};

enum keyhole_operation {
  KEYHOLE_READ = 0,
  KEYHOLE_WRITE = 1,          /* completes once it is stable */
  KEYHOLE_WRITE_UNSTABLE = 2, /* completes at the server's reply */
  /* Makes the unstable writes that have completed through this keyhole_file stable. It fails with
   * EIO if the server has restarted since, and they must then be written again. */
  KEYHOLE_SYNC = 3,
  KEYHOLE_STAT = 4, /* `data` is a struct keyhole_attributes */
  /* For these two `file` is a folder, or NULL for the URL's path; `data` is a struct
   * keyhole_path_request, and `size` is its size. Only the first gives a file. */
  KEYHOLE_OPEN_AT = 5,
  KEYHOLE_STAT_AT = 6,
  KEYHOLE_CLOSE = 7,    /* as keyhole_close(): the file is gone once keyhole_submit() succeeds */
  KEYHOLE_SET_LOCK = 8, /* `data` is a struct keyhole_lock; keyhole_cancel() ends its wait */
};

struct keyhole_request {
  uint32_t operation;
  uint32_t flags; /* must be 0 */
  keyhole_file* file;
  uint64_t offset;
  void* data; /* must stay until the request has completed */
  size_t size;
  void* context;
};

struct keyhole_completion {
  void* context;
  int64_t result; /* the bytes moved, or a negative errno value */
};

/* Queues all of the requests or, if one is invalid, none. Each has one completion, in any order.
 * They are sent together, at the latest when the client next has to wait or is polled. */
int keyhole_submit(keyhole_client* client, const struct keyhole_request* requests, size_t count);

/* Returns the number of completions, from `least` to `most` unless the time runs out. A negative
 * timeout is none. With a `most` of 0, or a `least` of 0 and none ready, it polls once. A `least`
 * of more than are outstanding is EINVAL. */
int keyhole_wait(keyhole_client* client, struct keyhole_completion* completions, unsigned least,
                 unsigned most, int64_t timeout_ns);

/* Returns a descriptor that is readable while completions wait, for poll() or epoll. Do not read or
 * close it. From now on a thread of the client's own sends the requests and takes their replies. */
int keyhole_fd(keyhole_client* client);
/* Has every request in flight complete soon, with ECANCELED unless it is done already. */
void keyhole_cancel(keyhole_client* client);

/* NOLINTEND(readability-identifier-naming) */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
