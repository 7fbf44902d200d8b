/* sort-server [ADDRESS [OPTIONS]]: serves sort.x over RDMA, and prints its port. */

#include <err.h>
#include <keyhole/rpcrdma/tirpc.h>
#include <stdio.h>
#include <stdlib.h>

#include "sort.h"

/* The dispatch function, from `rpcgen -m`. */
void sort_program_1(struct svc_req* request, SVCXPRT* transport);

static int compare(const void* a, const void* b) {
  const u_int left = *(const u_int*)a;
  const u_int right = *(const u_int*)b;
  return (left > right) - (left < right);
}

numbers* sort_1_svc(numbers* list, struct svc_req* request) {
  (void)request;
  if (list->numbers_len > 0) qsort(list->numbers_val, list->numbers_len, sizeof(u_int), compare);
  return list;
}

int main(int argc, char** argv) {
  /* Over TCP this would be svctcp_create(RPC_ANYSOCK, 0, 0). */
  SVCXPRT* transport = keyhole_svc_create(argc > 1 ? argv[1] : NULL, argc > 2 ? argv[2] : NULL);
  if (transport == NULL) errx(1, "%s", keyhole_tirpc_error());
  /* The last argument is 0, since rpcbind is not told. */
  if (!svc_register(transport, SORT_PROGRAM, SORT_VERSION, sort_program_1, 0))
    errx(1, "svc_register");

  printf("port %u\n", transport->xp_port);
  fflush(stdout);
  svc_run();
  return 1;
}
