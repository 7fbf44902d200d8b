/* Making a job's files on the server, as fio itself does for local ones. */

#include "keyhole/client/fio/job.h"

static const size_t block_size = (size_t)4 << 20;

static bool may_create(const struct thread_data* td) { return td->o.allow_create && !read_only; }

/* If this fails and it matters, opening the file says why. */
static void make_parents(keyhole_client* client, const char* path) {
  const char* slash = strrchr(path, '/');
  char* parent = strndup(path, slash ? (size_t)(slash - path) : 0);
  keyhole_mkdirs(client, parent, 0755);
  free(parent);
}

int open_job_folder(struct thread_data* td, keyhole_client* client, keyhole_file** folder) {
  int result = keyhole_open(client, "", 0, 0, folder);
  if (result == -ENOENT && may_create(td)) {
    result = keyhole_mkdirs(client, "", 0755);
    if (result == 0) result = keyhole_open(client, "", 0, 0, folder);
  }
  return result < 0 ? report_failure(td, result, td->o.name) : 0;
}

int open_job_file(struct thread_data* td, keyhole_client* client, const struct fio_file* f,
                  bool create, keyhole_file** file) {
  const unsigned flags = create && may_create(td) ? KEYHOLE_CREATE : 0;
  int result = keyhole_open(client, path_of(f), flags, 0644, file);
  if (result == -ENOENT && flags != 0) {
    make_parents(client, path_of(f));
    result = keyhole_open(client, path_of(f), flags, 0644, file);
  }
  return result < 0 ? report_failure(td, result, f->file_name) : 0;
}

/* A file that does not exist has size 0. */
static int find_size(struct thread_data* td, keyhole_client* client, struct fio_file* f) {
  keyhole_file* file = NULL;
  struct keyhole_attributes attributes = {0};
  int result = keyhole_open(client, path_of(f), 0, 0, &file);
  if (result == 0) result = keyhole_stat(file, &attributes);
  keyhole_close(file);
  f->real_file_size = attributes.size;
  return result < 0 && result != -ENOENT ? report_failure(td, result, f->file_name) : 0;
}

/* fio works this out only after the engine's setup, which is the last time that jobs run in turn.
 */
static uint64_t needed_size(struct thread_data* td, struct fio_file* f) {
  const struct thread_options* o = &td->o;
  if (o->file_append) return 0;
  if (o->file_size_low != 0) {
    if (f->real_file_size >= o->file_size_low) return 0;
    return o->file_size_low == o->file_size_high ? o->file_size_low : get_rand_file_size(td);
  }
  if (o->size == 0 || o->nr_files == 0) return 0;
  const uint64_t extra_block = o->size % o->nr_files >= td_min_bs(td) ? td_min_bs(td) : 0;
  return get_start_offset(td, f) + (o->size / o->nr_files) + extra_block;
}

static int64_t perform(keyhole_client* client, struct keyhole_request request) {
  struct keyhole_completion completion;
  int result = keyhole_submit(client, &request, 1);
  if (result == 0) result = keyhole_wait(client, &completion, 1, 1, -1);
  return result < 0 ? result : completion.result;
}

static int fill(struct thread_data* td, keyhole_client* client, keyhole_file* file, uint64_t offset,
                uint64_t end) {
  void* block = malloc(block_size);
  int64_t result = block ? 0 : -ENOMEM;
  for (; result >= 0 && offset < end && !td->terminate; offset += block_size) {
    const size_t size = end - offset < block_size ? end - offset : block_size;
    fill_io_buffer(td, block, size, size);
    result = perform(client, (struct keyhole_request){.operation = KEYHOLE_WRITE_UNSTABLE,
                                                      .file = file,
                                                      .offset = offset,
                                                      .data = block,
                                                      .size = size});
  }
  free(block);
  return (int)(result < 0 ? result : keyhole_sync(file));
}

static int extend(struct thread_data* td, keyhole_client* client, struct fio_file* f,
                  uint64_t size) {
  if (read_only) {
    log_err("keyhole: %s: it is too short for the job, and --readonly forbids extending it\n",
            f->file_name);
    td_verror(td, EROFS, "keyhole");
    return 1;
  }
  keyhole_file* file = NULL;
  if (open_job_file(td, client, f, true, &file) != 0) return 1;
  /* Reading a hole would measure nothing. */
  const int result = td_read(td) || td->o.overwrite
                         ? fill(td, client, file, f->real_file_size, size)
                         : keyhole_truncate(file, size);
  keyhole_close(file);
  /* fio has yet to work out an offset in percent, and for a local file uses the old size, so that
   * is kept. The exception is a size from a range, which fio would draw anew. */
  const bool by_percent = td->o.start_offset_percent != 0 || td->o.offset_increment_percent != 0;
  if (!by_percent || td->o.file_size_low != td->o.file_size_high) f->real_file_size = size;
  return result < 0 ? report_failure(td, result, f->file_name) : 0;
}

int lay_out_files(struct thread_data* td, keyhole_client* client) {
  struct fio_file* f = NULL;
  unsigned index = 0;
  for_each_file(td, f, index) {
    if (find_size(td, client, f) != 0) return 1;
    if (td->o.unlink) count_users(td, f, 1);
    const uint64_t size = needed_size(td, f);
    if (size > f->real_file_size && extend(td, client, f, size) != 0) return 1;
  }
  return 0;
}
