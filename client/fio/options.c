/* The engine's job options, and the connection that they describe. */

#include "keyhole/client/fio/job.h"

/* fio.h must come first. */
#include <optgroup.h>

#define OPTION(option_name, field, option_type, text) \
  {.name = (option_name),                             \
   .lname = (option_name),                            \
   .type = (option_type),                             \
   .help = (text),                                    \
   .off1 = offsetof(struct job_options, field),       \
   .category = FIO_OPT_C_ENGINE,                      \
   .group = FIO_OPT_G_INVALID}

struct fio_option job_option_table[] = {
    OPTION("nfs_url", url, FIO_OPT_STR_STORE,
           "The folder of the job's files: nfs://host[:port]/path?option=value"),
    OPTION("registration", registration, FIO_OPT_STR_STORE,
           "auto, bounce, physical, mw, mw-async, fmr, frwr or allphysical"),
    OPTION("fabric", fabric, FIO_OPT_STR_STORE, "auto, verbs or iwarp"),
    OPTION("safety", safety, FIO_OPT_STR_STORE, "The least that will do: strict, lazy or none"),
    OPTION("nfs_options", more, FIO_OPT_STR_STORE, "Any other client options: name=value,..."),
    OPTION("nfs_stats", stats, FIO_OPT_BOOL,
           "Print the strategy and the counters on standard error"),
    {.name = NULL},
};

int report_failure(struct thread_data* td, int result, const char* subject) {
  log_err("keyhole: %s: %s\n", subject, keyhole_last_error());
  td_verror(td, -result, "keyhole");
  return 1;
}

static void print_warning(void* td, const char* name, const char* value) {
  if (strcmp(name, "warning") == 0)
    log_err("keyhole: %s: warning: %s\n", ((struct thread_data*)td)->o.name, value);
}

static const char* or_empty(const char* text) { return text ? text : ""; }

int connect_job(struct thread_data* td, keyhole_client** client) {
  const struct job_options* options = td->eo;
  if (!options->url) {
    log_err("keyhole: %s: name the server's folder, as in nfs_url=nfs://host/path\n", td->o.name);
    td_verror(td, EINVAL, "keyhole");
    return 1;
  }
  char* list = NULL;
  if (asprintf(&list, "%s%s%s%s%s%s%s", or_empty(options->more),
               options->registration ? ",registration=" : "", or_empty(options->registration),
               options->fabric ? ",fabric=" : "", or_empty(options->fabric),
               options->safety ? ",safety=" : "", or_empty(options->safety)) < 0) {
    td_verror(td, ENOMEM, "keyhole");
    return 1;
  }
  const int result = keyhole_connect(options->url, list, client);
  free(list);
  if (result < 0) return report_failure(td, result, td->o.name);
  if (td->runstate != TD_SETTING_UP) keyhole_statistics(*client, print_warning, td);
  return 0;
}
