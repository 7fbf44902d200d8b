/* Prints what a binary has compiled into it from keyhole.h, and checks the types of the functions.
 * `reserved` is left out, since later releases may give its words other names. */

#include <keyhole/client/keyhole.h>
#include <keyhole/rpcrdma/tirpc.h>
#include <stdio.h>

#define STRUCT(name) printf(#name " %zu %zu\n", sizeof(struct name), _Alignof(struct name))
#define FIELD(name, field)                                            \
  printf(#name "." #field " %zu %zu\n", offsetof(struct name, field), \
         sizeof((struct name*)0)->field)
#define VALUE(name) printf(#name " %d\n", name)
#define TYPE(name, type) _Static_assert(__builtin_types_compatible_p(__typeof__(name), type), #name)

TYPE(keyhole_last_error, const char*(void));
TYPE(keyhole_connect, int(const char*, const char*, keyhole_client**));
TYPE(keyhole_disconnect, void(keyhole_client*));
TYPE(keyhole_statistic_visitor, void(void*, const char*, const char*));
TYPE(keyhole_statistics, int(keyhole_client*, keyhole_statistic_visitor*, void*));
TYPE(keyhole_register, int(keyhole_client*, void*, size_t, keyhole_memory**));
TYPE(keyhole_unregister, void(keyhole_memory*));
TYPE(keyhole_open, int(keyhole_client*, const char*, unsigned, uint32_t, keyhole_file**));
TYPE(keyhole_close, void(keyhole_file*));
TYPE(keyhole_stat, int(keyhole_file*, struct keyhole_attributes*));
TYPE(keyhole_truncate, int(keyhole_file*, uint64_t));
TYPE(keyhole_mkdir, int(keyhole_client*, const char*, uint32_t));
TYPE(keyhole_rmdir, int(keyhole_client*, const char*));
TYPE(keyhole_unlink, int(keyhole_client*, const char*));
TYPE(keyhole_rename, int(keyhole_client*, const char*, const char*));
TYPE(keyhole_entry_visitor, int(void*, const char*, const struct keyhole_attributes*));
TYPE(keyhole_list, int(keyhole_file*, keyhole_entry_visitor*, void*));
TYPE(keyhole_read, int64_t(keyhole_file*, uint64_t, void*, size_t));
TYPE(keyhole_write, int64_t(keyhole_file*, uint64_t, const void*, size_t));
TYPE(keyhole_sync, int(keyhole_file*));
TYPE(keyhole_submit, int(keyhole_client*, const struct keyhole_request*, size_t));
TYPE(keyhole_wait, int(keyhole_client*, struct keyhole_completion*, unsigned, unsigned, int64_t));
TYPE(keyhole_cancel, void(keyhole_client*));
TYPE(keyhole_clnt_create, CLIENT*(const char*, rpcprog_t, rpcvers_t, const char*));
TYPE(keyhole_svc_create, SVCXPRT*(const char*, const char*));
TYPE(keyhole_tirpc_error, const char*(void));

int main(void) {
  STRUCT(keyhole_time);
  FIELD(keyhole_time, seconds);
  FIELD(keyhole_time, nanoseconds);
  STRUCT(keyhole_attributes);
  FIELD(keyhole_attributes, mode);
  FIELD(keyhole_attributes, links);
  FIELD(keyhole_attributes, uid);
  FIELD(keyhole_attributes, gid);
  FIELD(keyhole_attributes, size);
  FIELD(keyhole_attributes, used);
  FIELD(keyhole_attributes, inode);
  FIELD(keyhole_attributes, accessed);
  FIELD(keyhole_attributes, modified);
  FIELD(keyhole_attributes, changed);
  FIELD(keyhole_attributes, filesystem);
  FIELD(keyhole_attributes, device_major);
  FIELD(keyhole_attributes, device_minor);
  STRUCT(keyhole_request);
  FIELD(keyhole_request, operation);
  FIELD(keyhole_request, flags);
  FIELD(keyhole_request, file);
  FIELD(keyhole_request, offset);
  FIELD(keyhole_request, data);
  FIELD(keyhole_request, size);
  FIELD(keyhole_request, context);
  STRUCT(keyhole_completion);
  FIELD(keyhole_completion, context);
  FIELD(keyhole_completion, result);
  VALUE(KEYHOLE_CREATE);
  VALUE(KEYHOLE_EXCLUSIVE);
  VALUE(KEYHOLE_READ);
  VALUE(KEYHOLE_WRITE);
  VALUE(KEYHOLE_WRITE_UNSTABLE);
  VALUE(KEYHOLE_SYNC);
  VALUE(KEYHOLE_STAT);
  return 0;
}
