/* RPC-over-RDMA for programs that use libtirpc, such as those that rpcgen makes. Link with
 * keyhole-tirpc. Arguments and results that do not fit inline travel in Long Calls and Reply
 * chunks.
 *
 * `options` is a list such as "port=4000,registration=frwr", or NULL. Both ends take:
 *
 *   port          20049 by default. Nothing is registered with rpcbind, or looked up there.
 *   max-message   The longest RPC message, 1028K by default, up to 256M.
 *   fabric, pinning, poll
 *
 * A client also takes the other RDMA options of `keyhole -o`. Credentials are AUTH_NONE or
 * AUTH_SYS. Neither kind of handle can be used in a forked child, so make them after going into the
 * background.
 */

#ifndef KEYHOLE_RPCRDMA_TIRPC_H
#define KEYHOLE_RPCRDMA_TIRPC_H

#include <rpc/rpc.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* In place of clnt_create(). It connects, and calls procedure 0 to see that the program is there.
 * On failure it returns NULL, and sets rpc_createerr.
 *
 * A call that times out drops the connection, so that the server cannot reach its memory any more.
 * After any loss of the connection, the next call makes a new one. No call is ever sent twice. */
CLIENT* keyhole_clnt_create(const char* host, rpcprog_t program, rpcvers_t version,
                            const char* options);

/* In place of svctcp_create(). Register dispatch functions with svc_register(..., 0), and svc_run()
 * calls them, beside those of any other transport. A thread of the handle's own moves the data.
 *
 * `address` is a literal; NULL is loopback, and "::" is all. With port=0, xp_port tells the port
 * that was picked. On failure it returns NULL, and sets errno. svc_destroy() sends the replies that
 * are due.
 *
 * A call that its dispatch function does not answer gets SYSTEM_ERR, since it holds a credit.
 *
 * This one handle stands for all connections. It is every request's rq_xprt, so a dispatch function
 * must not destroy it, and xp_fd is only for poll(): ask svc_getrpccaller() who is calling. */
SVCXPRT* keyhole_svc_create(const char* address, const char* options);

/* The cause and the remedy of this thread's latest failure in those two, or in a call. */
const char* keyhole_tirpc_error(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
