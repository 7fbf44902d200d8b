/* What the parts of the fio engine share. */

#ifndef KEYHOLE_CLIENT_FIO_JOB_H
#define KEYHOLE_CLIENT_FIO_JOB_H

#include <fio.h>

#include "keyhole/client/keyhole.h"

/* NOLINTBEGIN(readability-identifier-naming) */

struct job_options {
  void* reserved; /* fio keeps a pointer here */
  char* url;
  char* registration;
  char* fabric;
  char* safety;
  char* more;
  unsigned stats;
};

/* NOLINTEND(readability-identifier-naming) */

extern struct fio_option job_option_table[];

/* Tells fio and the user of a failure of the C API, and returns 1. */
int report_failure(struct thread_data* td, int result, const char* subject);

/* These return 0, or 1 once they have reported a failure. */
int connect_job(struct thread_data* td, keyhole_client** client);
int open_job_folder(struct thread_data* td, keyhole_client* client, keyhole_file** folder);
int open_job_file(struct thread_data* td, keyhole_client* client, const struct fio_file* f,
                  bool create, keyhole_file** file);
/* Finds each file's size, and first makes it as large as the job needs. */
int lay_out_files(struct thread_data* td, keyhole_client* client);

/* Changes the number of jobs that will unlink the file as they end, and returns it. */
int count_users(const struct thread_data* td, const struct fio_file* f, int change);

/* Every name is taken from the URL's path, whatever `directory` has put before it. */
static inline const char* path_of(const struct fio_file* f) {
  return f->file_name + strspn(f->file_name, "/");
}

#endif
