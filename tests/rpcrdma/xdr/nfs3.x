/*
 * NFS version 3 and MOUNT version 3 for rpcgen, as a second opinion on Keyhole's codec. It follows
 * RFC 1813 and not the C++ structs: never change it just to make the two agree.
 *
 * Messages of one shape share a type. A pointer is a boolean, then the value if that is true.
 */

/* Constants */

enum wire_status {
  WIRE_OK = 0, WIRE_EPERM = 1, WIRE_ENOENT = 2, WIRE_EIO = 5, WIRE_ENXIO = 6, WIRE_EACCES = 13,
  WIRE_EEXIST = 17, WIRE_EXDEV = 18, WIRE_ENODEV = 19, WIRE_ENOTDIR = 20, WIRE_EISDIR = 21,
  WIRE_EINVAL = 22, WIRE_EFBIG = 27, WIRE_ENOSPC = 28, WIRE_EROFS = 30, WIRE_EMLINK = 31,
  WIRE_ENAMETOOLONG = 63, WIRE_ENOTEMPTY = 66, WIRE_EDQUOT = 69, WIRE_ESTALE = 70,
  WIRE_EREMOTE = 71, WIRE_BAD_HANDLE = 10001, WIRE_GUARD_FAILED = 10002, WIRE_OLD_COOKIE = 10003,
  WIRE_UNSUPPORTED = 10004, WIRE_NO_ROOM = 10005, WIRE_FAULT = 10006, WIRE_BAD_KIND = 10007,
  WIRE_BUSY = 10008
};
enum wire_kind {
  WIRE_FILE = 1, WIRE_FOLDER = 2, WIRE_BLOCK = 3, WIRE_CHARACTER = 4, WIRE_SOFT_LINK = 5,
  WIRE_SOCKET = 6, WIRE_PIPE = 7
};
enum wire_clock { WIRE_LEAVE = 0, WIRE_NOW = 1, WIRE_GIVEN = 2 };
enum wire_flush { WIRE_FLUSH_NONE = 0, WIRE_FLUSH_DATA = 1, WIRE_FLUSH_ALL = 2 };
enum wire_clash { WIRE_REUSE = 0, WIRE_REFUSE = 1, WIRE_ONCE = 2 };

/* Parts */

typedef opaque wire_handle<64>;
typedef opaque wire_data<>;
typedef opaque wire_token[8];
typedef string wire_text<>;

struct wire_time { unsigned sec; unsigned nsec; };
struct wire_device { unsigned high; unsigned low; };
struct wire_place { wire_handle parent; wire_text leaf; };

struct wire_stat {
  wire_kind kind;
  unsigned permissions;
  unsigned names;
  unsigned owner;
  unsigned group;
  unsigned hyper length;
  unsigned hyper on_disk;
  wire_device device;
  unsigned hyper volume;
  unsigned hyper inode;
  wire_time read_at;
  wire_time written_at;
  wire_time altered_at;
};
/* Not a pointer, so that the benchmark does not charge rpcgen for an allocation it can avoid. */
union wire_maybe_stat switch (bool known) { case TRUE: wire_stat value; default: void; };

struct wire_old_stat { unsigned hyper length; wire_time written_at; wire_time altered_at; };
struct wire_delta { wire_old_stat *was; wire_maybe_stat is; };

union wire_new_time switch (wire_clock source) { case WIRE_GIVEN: wire_time value; default: void; };
struct wire_new_stat {
  unsigned *permissions;
  unsigned *owner;
  unsigned *group;
  unsigned hyper *length;
  wire_new_time read_at;
  wire_new_time written_at;
};

union wire_new_file switch (wire_clash clash) {
  case WIRE_REUSE: case WIRE_REFUSE: wire_new_stat initial;
  case WIRE_ONCE: wire_token token;
};
struct wire_new_device { wire_new_stat initial; wire_device device; };
union wire_new_node switch (wire_kind kind) {
  case WIRE_BLOCK: case WIRE_CHARACTER: wire_new_device numbered;
  case WIRE_SOCKET: case WIRE_PIPE: wire_new_stat initial;
  default: void;
};

struct wire_name { unsigned hyper inode; wire_text leaf; unsigned hyper resume; wire_name *next; };
struct wire_rich_name {
  unsigned hyper inode;
  wire_text leaf;
  unsigned hyper resume;
  wire_maybe_stat stat;
  wire_handle *handle;
  wire_rich_name *next;
};

/* Calls */

struct wire_plain_call { wire_handle handle; };
struct wire_setattr_call { wire_handle handle; wire_new_stat wanted; wire_time *guard; };
struct wire_access_call { wire_handle handle; unsigned asked; };
struct wire_range_call { wire_handle handle; unsigned hyper start; unsigned length; };
struct wire_write_call {
  wire_handle handle;
  unsigned hyper start;
  unsigned length;
  wire_flush flush;
  wire_data data;
};
struct wire_create_call { wire_place place; wire_new_file file; };
struct wire_mkdir_call { wire_place place; wire_new_stat initial; };
struct wire_symlink_call { wire_place place; wire_new_stat initial; wire_text points_to; };
struct wire_mknod_call { wire_place place; wire_new_node node; };
struct wire_rename_call { wire_place old_place; wire_place new_place; };
struct wire_link_call { wire_handle handle; wire_place place; };
struct wire_list_call {
  wire_handle handle;
  unsigned hyper resume;
  wire_token token;
  unsigned reply_limit;
};
struct wire_rich_list_call {
  wire_handle handle;
  unsigned hyper resume;
  wire_token token;
  unsigned names_limit;
  unsigned reply_limit;
};
struct wire_mount_call { string folder<1024>; };

/* What follows a status */

struct wire_found { wire_handle handle; wire_maybe_stat stat; wire_maybe_stat parent; };
struct wire_allowed { wire_maybe_stat stat; unsigned granted; };
struct wire_target { wire_maybe_stat stat; wire_text points_to; };
struct wire_fetched { wire_maybe_stat stat; unsigned length; bool at_end; wire_data data; };
struct wire_stored { wire_delta delta; unsigned length; wire_flush flush; wire_token token; };
struct wire_made { wire_handle *handle; wire_maybe_stat stat; wire_delta parent; };
struct wire_moved { wire_delta old_parent; wire_delta new_parent; };
struct wire_linked { wire_maybe_stat stat; wire_delta parent; };
struct wire_list { wire_maybe_stat stat; wire_token token; wire_name *first; bool at_end; };
struct wire_rich_list {
  wire_maybe_stat stat;
  wire_token token;
  wire_rich_name *first;
  bool at_end;
};
struct wire_amounts { unsigned hyper all; unsigned hyper unused; unsigned hyper for_caller; };
struct wire_usage { wire_maybe_stat stat; wire_amounts space; wire_amounts inodes; unsigned calm; };
struct wire_abilities {
  wire_maybe_stat stat;
  unsigned read_limit;
  unsigned read_best;
  unsigned read_step;
  unsigned write_limit;
  unsigned write_best;
  unsigned write_step;
  unsigned list_best;
  unsigned hyper length_limit;
  wire_time tick;
  unsigned flags;
};
struct wire_rules {
  wire_maybe_stat stat;
  unsigned names_limit;
  unsigned leaf_limit;
  bool never_shortens;
  bool only_root_chowns;
  bool ignores_case;
  bool keeps_case;
};
struct wire_flushed { wire_delta delta; wire_token token; };
struct wire_mounted { wire_handle handle; unsigned flavors<>; };

/* Replies. MOUNT's statuses are among those of NFS. */

#define REPLY(name, success, failure) \
  union name switch (wire_status status) { case WIRE_OK: success good; default: failure; }

REPLY(wire_getattr_reply, wire_stat, void);
REPLY(wire_delta_reply, wire_delta, wire_delta bad);
REPLY(wire_lookup_reply, wire_found, wire_maybe_stat bad);
REPLY(wire_access_reply, wire_allowed, wire_maybe_stat bad);
REPLY(wire_readlink_reply, wire_target, wire_maybe_stat bad);
REPLY(wire_read_reply, wire_fetched, wire_maybe_stat bad);
REPLY(wire_write_reply, wire_stored, wire_delta bad);
REPLY(wire_make_reply, wire_made, wire_delta bad);
REPLY(wire_rename_reply, wire_moved, wire_moved bad);
REPLY(wire_link_reply, wire_linked, wire_linked bad);
REPLY(wire_list_reply, wire_list, wire_maybe_stat bad);
REPLY(wire_rich_list_reply, wire_rich_list, wire_maybe_stat bad);
REPLY(wire_fsstat_reply, wire_usage, wire_maybe_stat bad);
REPLY(wire_fsinfo_reply, wire_abilities, wire_maybe_stat bad);
REPLY(wire_pathconf_reply, wire_rules, wire_maybe_stat bad);
REPLY(wire_commit_reply, wire_flushed, wire_delta bad);
REPLY(wire_mount_reply, wire_mounted, void);

program WIRE_NFS {
  version WIRE_NFS_VERSION {
    void                 WIRE_PING      (void)                = 0;
    wire_getattr_reply   WIRE_GETATTR   (wire_plain_call)     = 1;
    wire_delta_reply     WIRE_SETATTR   (wire_setattr_call)   = 2;
    wire_lookup_reply    WIRE_LOOKUP    (wire_place)          = 3;
    wire_access_reply    WIRE_ACCESS    (wire_access_call)    = 4;
    wire_readlink_reply  WIRE_READLINK  (wire_plain_call)     = 5;
    wire_read_reply      WIRE_READ      (wire_range_call)     = 6;
    wire_write_reply     WIRE_WRITE     (wire_write_call)     = 7;
    wire_make_reply      WIRE_CREATE    (wire_create_call)    = 8;
    wire_make_reply      WIRE_MKDIR     (wire_mkdir_call)     = 9;
    wire_make_reply      WIRE_SYMLINK   (wire_symlink_call)   = 10;
    wire_make_reply      WIRE_MKNOD     (wire_mknod_call)     = 11;
    wire_delta_reply     WIRE_REMOVE    (wire_place)          = 12;
    wire_delta_reply     WIRE_RMDIR     (wire_place)          = 13;
    wire_rename_reply    WIRE_RENAME    (wire_rename_call)    = 14;
    wire_link_reply      WIRE_LINK      (wire_link_call)      = 15;
    wire_list_reply      WIRE_LIST      (wire_list_call)      = 16;
    wire_rich_list_reply WIRE_RICH_LIST (wire_rich_list_call) = 17;
    wire_fsstat_reply    WIRE_FSSTAT    (wire_plain_call)     = 18;
    wire_fsinfo_reply    WIRE_FSINFO    (wire_plain_call)     = 19;
    wire_pathconf_reply  WIRE_PATHCONF  (wire_plain_call)     = 20;
    wire_commit_reply    WIRE_COMMIT    (wire_range_call)     = 21;
  } = 3;
} = 100003;

program WIRE_MOUNTD {
  version WIRE_MOUNTD_VERSION {
    wire_mount_reply     WIRE_MOUNT     (wire_mount_call)     = 1;
  } = 3;
} = 100005;
